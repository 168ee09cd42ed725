// The configuration parameters ree.*, which _PG_init defines, and the job settings derived from
// them.
#pragma once

#include <cstddef>

#include "ree/common/job.h"

namespace ree::pg {

std::size_t get_max_memory_bytes();
const char* get_disabled_passes();
int get_check_history_length();

// Returns settings for a Job with ree.threads threads that stops when the statement is cancelled.
// The Job reports its progress in application_name and in periodic notices.
JobSettings make_job_settings();

}  // namespace ree::pg
