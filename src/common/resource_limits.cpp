#include "ree/common/resource_limits.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <ranges>
#include <string>
#include <thread>
#include <vector>

namespace ree {
namespace {

std::vector<std::string> split_fields(const std::string& text, char separator) {
  return text | std::views::split(separator) | std::ranges::to<std::vector<std::string>>();
}

std::vector<std::string> read_lines(const std::filesystem::path& path) {
  std::vector<std::string> lines;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  return lines;
}

// Returns nullopt for "max" (v2) and -1 (v1), which both mean unlimited.
std::optional<std::int64_t> read_limit(std::istream&& stream) {
  std::int64_t limit = 0;
  return stream >> limit && limit > 0 ? std::optional(limit) : std::nullopt;
}

// Applies the limits of one cgroup. Its directory has the files of only one cgroup version.
void apply_directory_limits(const std::filesystem::path& directory, ResourceLimits& limits) {
  for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
    if (const auto bytes = read_limit(std::ifstream(directory / name))) {
      limits.memory_bytes = std::min<std::uint64_t>(limits.memory_bytes, *bytes);
    }
  }
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (!(std::ifstream(directory / "cpu.max") >> quota >> period)) {
    quota = read_limit(std::ifstream(directory / "cpu.cfs_quota_us")).value_or(0);
    period = read_limit(std::ifstream(directory / "cpu.cfs_period_us")).value_or(0);
  }
  if (quota > 0 && period > 0) {
    limits.cpu_count =
        static_cast<int>(std::min<std::int64_t>(limits.cpu_count, (quota - 1) / period + 1));
  }
}

struct CgroupMount {
  std::filesystem::path cgroup;  // the cgroup that the mount point shows
  std::filesystem::path mount_point;
  std::vector<std::string> controllers;  // {""} for v2, as in /proc/self/cgroup
};

// A line of mountinfo is: id parent device root mount_point options [tags] - type source options.
std::vector<CgroupMount> read_cgroup_mounts(const std::filesystem::path& mountinfo_path) {
  std::vector<CgroupMount> mounts;
  for (const std::string& line : read_lines(mountinfo_path)) {
    const std::vector<std::string> fields = split_fields(line, ' ');
    const auto separator = std::ranges::find(fields, "-");
    if (separator - fields.begin() < 6 || fields.end() - separator < 4) continue;
    if (separator[1] == "cgroup2") mounts.push_back({fields[3], fields[4], {""}});
    if (separator[1] == "cgroup") {
      mounts.push_back({fields[3], fields[4], split_fields(separator[3], ',')});
    }
  }
  return mounts;
}

}  // namespace

ResourceLimits get_host_limits() {
  cpu_set_t affinity;
  // The call fails on a machine with more CPUs than cpu_set_t has bits.
  const int cpu_count = sched_getaffinity(0, sizeof affinity, &affinity) == 0
                            ? CPU_COUNT(&affinity)
                            : static_cast<int>(std::thread::hardware_concurrency());
  return {static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)),
          std::max(cpu_count, 1)};
}

ResourceLimits apply_cgroup_limits(ResourceLimits limits,
                                   const std::filesystem::path& root_directory) {
  const std::vector<CgroupMount> mounts =
      read_cgroup_mounts(root_directory / "proc/self/mountinfo");
  // A line is hierarchy:controllers:path, and the path may contain colons.
  for (const std::string& line : read_lines(root_directory / "proc/self/cgroup")) {
    const std::vector<std::string> fields = split_fields(line, ':');
    if (fields.size() < 3) continue;
    const std::string controller = fields[1].substr(0, fields[1].find(','));
    const std::filesystem::path cgroup = line.substr(fields[0].size() + fields[1].size() + 2);
    for (const CgroupMount& mount : mounts) {
      if (!std::ranges::contains(mount.controllers, controller)) continue;
      std::filesystem::path directory = root_directory / mount.mount_point.relative_path();
      apply_directory_limits(directory, limits);
      for (const std::filesystem::path& child : cgroup.lexically_relative(mount.cgroup)) {
        if (child == "..") break;  // The process's cgroup is outside this mount.
        apply_directory_limits(directory /= child, limits);
      }
    }
  }
  return limits;
}

}  // namespace ree
