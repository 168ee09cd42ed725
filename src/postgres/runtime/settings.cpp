#include "postgres/runtime/settings.h"

#include <algorithm>
#include <climits>
#include <memory>
#include <string>

#include "postgres/runtime/guard.h"
#include "ree/common/resource_limits.h"

extern "C" {
#include <miscadmin.h>
#include <utils/backend_status.h>
#include <utils/guc.h>
}

namespace ree::pg {
namespace {

constexpr int kMaxThreads = 64;
constexpr int kMaxDefaultThreads = 8;
constexpr int kDefaultCheckHistory = 400;
constexpr int kMinMemoryKb = 1024;
constexpr std::int64_t kMaxDefaultMemoryMb = 4096;
constexpr std::chrono::milliseconds kProgressInterval{50};
constexpr std::chrono::seconds kNoticeInterval{10};

int check_history_setting = kDefaultCheckHistory;
int threads_setting = 1;
char* disabled_passes_setting = nullptr;
int max_memory_setting_kb = kMinMemoryKb;
int running_job_count = 0;

bool is_statement_interrupted() { return QueryCancelPending != 0 || ProcDiePending != 0; }

class ProgressDisplay {
 public:
  ProgressDisplay() { ++running_job_count; }
  ~ProgressDisplay() {
    --running_job_count;
    pgstat_report_appname(application_name);
  }
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;

  void show(std::string_view phase, double fraction) {
    const Clock::time_point now = Clock::now();
    if (now - last_update_ < kProgressInterval) return;
    last_update_ = now;
    const int percent = static_cast<int>(100 * std::clamp(fraction, 0.0, 1.0));
    const std::string text = "ree: " + std::string(phase) + " " + std::to_string(percent) + "%";
    pgstat_report_appname(text.c_str());
    // Other interrupts, such as a recovery conflict, must be processed before the job ends.
    if (!is_statement_interrupted()) guarded([] { CHECK_FOR_INTERRUPTS(); });
    if (now - last_notice_ < kNoticeInterval) return;
    last_notice_ = now;
    report_message(NOTICE, text);
  }

 private:
  Clock::time_point last_update_ = Clock::now();
  Clock::time_point last_notice_ = last_update_;
};

// A quarter of `memory_bytes`, but at most half of what shared_buffers leaves of it.
int get_default_memory_kb(std::uint64_t memory_bytes) {
  const auto total_mb = static_cast<std::int64_t>(memory_bytes >> 20U);
  const std::int64_t shared_mb = std::int64_t{NBuffers} * BLCKSZ / 1024 / 1024;
  // shared_buffers can exceed the limit if it is in huge pages, which a cgroup does not charge.
  const std::int64_t unshared_mb = shared_mb < total_mb ? total_mb - shared_mb : total_mb;
  const std::int64_t default_mb = std::min({total_mb / 4, unshared_mb / 2, kMaxDefaultMemoryMb});
  return std::max(static_cast<int>(default_mb * 1024), kMinMemoryKb);
}

void define_settings() {
  const ResourceLimits limits = apply_cgroup_limits(get_host_limits());
  threads_setting = std::min(limits.cpu_count, kMaxDefaultThreads);
  DefineCustomIntVariable("ree.threads", "Sets the number of threads that one call may use.",
                          nullptr, &threads_setting, threads_setting, 1, kMaxThreads, PGC_USERSET,
                          0, nullptr, nullptr, nullptr);

  max_memory_setting_kb = get_default_memory_kb(limits.memory_bytes);
  DefineCustomIntVariable("ree.max_memory", "Sets the memory that one call may use.", nullptr,
                          &max_memory_setting_kb, max_memory_setting_kb, kMinMemoryKb,
                          MAX_KILOBYTES, PGC_USERSET, GUC_UNIT_KB, nullptr, nullptr, nullptr);
  DefineCustomIntVariable("ree.check_history", "Sets the number of checks kept for each rule.",
                          nullptr, &check_history_setting, kDefaultCheckHistory, 1, INT_MAX,
                          PGC_USERSET, 0, nullptr, nullptr, nullptr);
  DefineCustomStringVariable("ree.disabled_passes", "Lists the passes that discovery skips.",
                             "For tests and benchmarks.", &disabled_passes_setting, "", PGC_USERSET,
                             GUC_NOT_IN_SAMPLE, nullptr, nullptr, nullptr);
  MarkGUCPrefixReserved("ree");
}

}  // namespace

const char* get_disabled_passes() { return disabled_passes_setting; }

std::size_t get_max_memory_bytes() {
  return static_cast<std::size_t>(max_memory_setting_kb) * 1024;
}

int get_check_history_length() { return check_history_setting; }

JobSettings make_job_settings() {
  // Calls can nest through views to any depth, so only the outermost job gets extra threads.
  return {
      .threads = running_job_count == 0 ? threads_setting : 1,
      .interrupted = is_statement_interrupted,
      .progress = [display = std::make_shared<ProgressDisplay>()](
                      std::string_view phase, double fraction) { display->show(phase, fraction); }};
}

}  // namespace ree::pg

extern "C" {
#ifdef PG_MODULE_MAGIC_EXT
// PostgreSQL 18 shows these in pg_get_loaded_modules().
PG_MODULE_MAGIC_EXT(.name = "ree", .version = REE_VERSION);
#else
PG_MODULE_MAGIC;
#endif

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
PGDLLEXPORT void _PG_init() { ree::pg::define_settings(); }
}
