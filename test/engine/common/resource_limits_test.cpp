#include "ree/common/resource_limits.h"

#include <gtest/gtest.h>
#include <sched.h>
#include <unistd.h>

#include <format>
#include <fstream>
#include <string>
#include <thread>

namespace ree {
namespace {

constexpr std::uint64_t kGibibyte = std::uint64_t{1} << 30U;

// Builds /proc and /sys/fs/cgroup in a temporary directory, for a host with 64 GiB and 32 CPUs.
class CgroupLimitsTest : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(root_directory_); }

  void append_line(const std::string& path, const std::string& line) const {
    std::filesystem::create_directories((root_directory_ / path).parent_path());
    std::ofstream(root_directory_ / path, std::ios::app) << line << '\n';
  }

  void add_mount(const std::string& cgroup, const std::string& mount_point, const std::string& type,
                 const std::string& options) const {
    append_line("proc/self/mountinfo", std::format("35 24 0:30 {} {} rw shared:9 - {} cgroup {}",
                                                   cgroup, mount_point, type, options));
  }

  void expect_limits(std::uint64_t memory_bytes, int cpu_count) const {
    const ResourceLimits limits = apply_cgroup_limits({64 * kGibibyte, 32}, root_directory_);
    EXPECT_EQ(limits.memory_bytes, memory_bytes);
    EXPECT_EQ(limits.cpu_count, cpu_count);
  }

 private:
  std::filesystem::path root_directory_ =
      std::filesystem::temp_directory_path() / std::format("ree-cgroup-{}", getpid());
};

TEST_F(CgroupLimitsTest, KeepsHostLimitsWithoutCgroups) { expect_limits(64 * kGibibyte, 32); }

TEST_F(CgroupLimitsTest, ReadsV2LimitsAtNamespaceRoot) {
  add_mount("/", "/sys/fs/cgroup", "cgroup2", "rw");
  append_line("proc/self/cgroup", "0::/");
  append_line("sys/fs/cgroup/memory.max", "2147483648");
  append_line("sys/fs/cgroup/cpu.max", "150000 100000");
  expect_limits(2 * kGibibyte, 2);
}

TEST_F(CgroupLimitsTest, TakesMinimumOverNestedV2Cgroups) {
  add_mount("/", "/sys/fs/cgroup", "cgroup2", "rw");
  append_line("proc/self/cgroup", "0::/pods/pod:1/postgres");
  append_line("sys/fs/cgroup/pods/memory.max", "8589934592");
  append_line("sys/fs/cgroup/pods/cpu.max", "300000 100000");
  append_line("sys/fs/cgroup/pods/pod:1/memory.high", "1073741824");
  append_line("sys/fs/cgroup/pods/pod:1/postgres/memory.max", "max");
  append_line("sys/fs/cgroup/pods/pod:1/postgres/cpu.max", "max 100000");
  append_line("sys/fs/cgroup/pods/sibling/memory.max", "1024");
  expect_limits(kGibibyte, 3);
}

TEST_F(CgroupLimitsTest, ReadsV1LimitsBelowBindMountedCgroup) {
  add_mount("/docker/abc", "/sys/fs/cgroup/memory", "cgroup", "rw,memory");
  add_mount("/docker/abc", "/sys/fs/cgroup/cpu,cpuacct", "cgroup", "rw,cpu,cpuacct");
  append_line("proc/self/cgroup", "9:memory:/docker/abc/postgres");
  append_line("proc/self/cgroup", "4:cpu,cpuacct:/docker/abc");
  append_line("sys/fs/cgroup/memory/memory.limit_in_bytes", "8589934592");
  append_line("sys/fs/cgroup/memory/postgres/memory.limit_in_bytes", "4294967296");
  append_line("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "25000");
  append_line("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000");
  expect_limits(4 * kGibibyte, 1);
}

TEST_F(CgroupLimitsTest, IgnoresUnlimitedAndMalformedValues) {
  add_mount("/", "/sys/fs/cgroup", "cgroup", "rw,memory,cpu");
  append_line("proc/self/mountinfo", "truncated - cgroup2");
  append_line("proc/self/cgroup", "malformed");
  append_line("proc/self/cgroup", "2:memory,cpu:/child");
  append_line("sys/fs/cgroup/memory.limit_in_bytes", "9223372036854771712");
  append_line("sys/fs/cgroup/cpu.cfs_quota_us", "-1");
  append_line("sys/fs/cgroup/cpu.cfs_period_us", "100000");
  append_line("sys/fs/cgroup/child/memory.limit_in_bytes", "");
  append_line("sys/fs/cgroup/child/cpu.max", "100000 0");
  expect_limits(64 * kGibibyte, 32);
}

TEST(HostLimitsTest, CountsOnlyCpusInAffinityMask) {
  std::jthread([] {
    cpu_set_t affinity;
    CPU_ZERO(&affinity);
    CPU_SET(sched_getcpu(), &affinity);
    ASSERT_EQ(sched_setaffinity(0, sizeof affinity, &affinity), 0);
    EXPECT_EQ(get_host_limits().cpu_count, 1);
  }).join();
}

}  // namespace
}  // namespace ree
