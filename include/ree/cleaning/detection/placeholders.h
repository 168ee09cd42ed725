// Recognizes texts that stand for a missing value, such as '', 'N/A' and 'TBD'. The error model
// treats them as NULL: they form no group and are never suggested.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "ree/common/job.h"
#include "ree/storage/database.h"
#include "ree/storage/encoded_column_view.h"

namespace ree::clean {

// Ignores case and whitespace.
bool is_placeholder(std::string_view text);

// Returns the codes of the column, with kNull for placeholders. Calls the ValueSource for each
// value that has no text in `known_texts`.
EncodedColumnView mask_placeholders(const Database& db, ColumnRef ref, const Job& job,
                                    std::span<const std::string> known_texts = {});

}  // namespace ree::clean
