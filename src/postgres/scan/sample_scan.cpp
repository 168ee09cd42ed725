#include "postgres/scan/sample_scan.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "postgres/runtime/memory_budget.h"
#include "postgres/runtime/settings.h"
#include "postgres/scan/memory_estimate.h"

namespace ree::pg {
namespace {

constexpr std::size_t kRowsPerProgressReport = 4096;
constexpr double kRecommendedSampleRows = kScan.min_sample_rows * kScan.recommendation_margin;

// The generators of rules use 16,384 rows. Their features take no position lists, so a part of the
// other samples' size can be added to those.
constexpr double kMaxGeneratorRows = 17'000;
constexpr double kGeneratorRowShare = 0.5;

// The value of ree.max_memory that a number of sampled rows requires.
struct SampleMemoryModel {
  const ReadPlan& plan;
  TableMemoryModel source;
  double related_bytes;
  double budget_share;

  // The search turns each column of a related table into a column of the source.
  [[nodiscard]] double estimate_bytes(double row_count) const {
    double bytes = related_bytes + source.estimate_bytes(row_count);
    for (const ReadPlan::Entry& entry : std::span(plan.entries()).subspan(1)) {
      bytes += row_count * kScan.bytes_per_cell * static_cast<double>(entry.columns.size());
    }
    return bytes / budget_share;
  }
  [[nodiscard]] std::size_t recommend_bytes(double sample_count) const {
    return static_cast<std::size_t>(estimate_bytes(kRecommendedSampleRows * sample_count) +
                                    kScan.working_bytes);
  }
};

double estimate_scanned_bytes(const ReadPlan::Entry& entry, const ScannedTable& table) {
  double bytes = 0;
  for (const auto& [attribute, encoded] : std::views::zip(entry.attributes(), table.columns)) {
    const std::size_t value_limit = encoded.column.value_limit();
    bytes += kScan.bytes_per_cell * static_cast<double>(table.rows) +
             kScan.bytes_per_value * static_cast<double>(value_limit);
    for (Value value(1); !attribute->type->by_value && value < value_limit; ++value) {
      bytes += static_cast<double>(encoded.dictionary.bytes(value).size());
    }
  }
  return bytes;
}

// The source has not been scanned, so each of its columns is assumed to need a sample.
std::size_t recommend_bytes_by_probing(const ReadPlan& plan, double budget_share) {
  const ReadPlan::Entry& source = plan.entries()[0];
  SampleMemoryModel model{plan, TableMemoryModel::probe_table(source), 0, budget_share};
  for (const ReadPlan::Entry& related : std::span(plan.entries()).subspan(1)) {
    model.related_bytes += TableMemoryModel::probe_table(related).estimate_total_bytes();
  }
  return model.recommend_bytes(static_cast<double>(source.columns.size() + 1));
}

}  // namespace

SampledTables scan_samples(const ReadPlan& plan, std::uint64_t seed, double budget_share,
                           Job& job) {
  const ReadPlan::Entry& source = plan.entries()[0];
  const auto max_bytes = static_cast<double>(get_max_memory_bytes());
  SampledTables result{{}, std::vector<ScannedTable>(1)};
  double related_bytes = 0;
  try {
    for (const ReadPlan::Entry& related : std::span(plan.entries()).subspan(1)) {
      result.tables.push_back(
          scan_table(related, estimate_query(build_select_sql(related)).rows, job));
      related_bytes += estimate_scanned_bytes(related, result.tables.back());
    }
    if (related_bytes / budget_share > max_bytes) throw MemoryBudgetExceeded();
  } catch (const MemoryBudgetExceeded&) {
    result = {};
    throw MemoryBudgetExceeded(recommend_bytes_by_probing(plan, budget_share));
  }

  const std::string select = build_select_sql(source);
  const double expected_rows = estimate_query(select).rows;
  CellHasher hasher(source);
  const auto hash_row = [&](const QueriedRow& row) {
    if (hasher.get_row_count() % kRowsPerProgressReport == 0) {
      job.check_interrupts();
      const auto rows = static_cast<double>(hasher.get_row_count());
      job.report_progress("sketch", rows / std::max(2 * expected_rows, rows + 1));
    }
    return hasher.hash_row(row);
  };
  StreamingSampler sampler = make_sampler(source, seed);
  for_each_row(select, [&](const QueriedRow& row) {
    sampler.count_row(hash_row(row));
    return sampler.get_row_count() <= Encoder::kMaxRows;
  });
  sampler.flush();
  if (sampler.get_row_count() > Encoder::kMaxRows) {
    throw Failure(ERRCODE_PROGRAM_LIMIT_EXCEEDED, "table has too many rows",
                  "The limit is " + std::to_string(Encoder::kMaxRows) + ".");
  }
  const auto table_rows = static_cast<double>(sampler.get_row_count());
  const SampleMemoryModel model{plan, {sampler, hasher, table_rows}, related_bytes, budget_share};

  // The whole table is known not to fit, whatever the model says.
  double total_rows = std::min(kScan.max_total_sample_rows, table_rows / 2);
  while (total_rows > 1 && model.estimate_bytes(total_rows) > max_bytes) total_rows *= 0.95;
  const auto rows_per_sample =
      static_cast<double>(sampler.plan_samples(std::lround(total_rows), kScan.max_sample_rows));
  if (rows_per_sample < kScan.min_sample_rows) {
    sampler.plan_samples(SIZE_MAX, std::lround(kRecommendedSampleRows));
    const bool is_table_too_small =
        kRecommendedSampleRows * sampler.get_size_factor() > table_rows / 2;
    throw MemoryBudgetExceeded(is_table_too_small
                                   ? estimate_required_memory(plan)
                                   : model.recommend_bytes(sampler.get_size_factor()));
  }

  sampler.plan_generator_sample(std::min(kMaxGeneratorRows, kGeneratorRowShare * total_rows));

  // Few rows reach the encoder. Without threads its batches are small, which leaves memory for
  // them.
  Job single_threaded_job;
  result.tables[0] = scan_table(source, 0, single_threaded_job, [&](const QueriedRow& row) {
    return sampler.sample_row(hash_row(row));
  });
  result.sample = std::move(sampler).finish();
  return result;
}

}  // namespace ree::pg
