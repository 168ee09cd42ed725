// Determines the memory and CPUs available to this process, for the defaults of ree.max_memory and
// ree.threads. In a container they are less than the machine's. Uses no PostgreSQL facility.
#pragma once

#include <cstdint>
#include <filesystem>

namespace ree {

struct ResourceLimits {
  std::uint64_t memory_bytes = 0;
  int cpu_count = 0;
};

// Returns the physical memory, and the number of CPUs in this process's affinity mask.
ResourceLimits get_host_limits();

// Lowers `limits` to those of this process's control groups (v1 and v2) and of all their visible
// ancestors. A CPU quota is rounded up. Missing or malformed files impose no limit. /proc and the
// cgroup mount points are looked up under `root_directory`.
ResourceLimits apply_cgroup_limits(ResourceLimits limits,
                                   const std::filesystem::path& root_directory = "/");

}  // namespace ree
