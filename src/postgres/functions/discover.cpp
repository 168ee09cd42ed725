// ree_discover: searches in memory, or on a sample if the tables exceed ree.max_memory.
#include <array>
#include <format>

#include "postgres/catalog/run_store.h"
#include "postgres/cluster/remote_discovery.h"
#include "postgres/cluster/replicas.h"
#include "postgres/discovery/discovery_request.h"
#include "postgres/discovery/found_rules.h"
#include "postgres/discovery/proposals.h"
#include "postgres/runtime/memory_budget.h"
#include "postgres/runtime/settings.h"
#include "postgres/scan/memory_estimate.h"
#include "postgres/scan/sample_scan.h"
#include "postgres/streaming/streamed_table.h"
#include "ree/discovery/out_of_core.h"

namespace ree::pg {
namespace {

// The fraction of ree.max_memory for the sample, by attempt. The scan and the search use the rest.
constexpr std::array kSampleMemoryFractions = {0.8, 0.4, 0.2};
// With values this long, even the smallest sample would consist mostly of their bytes.
constexpr std::size_t kMinDocumentBytes = 2000;

class DiscoveryCall {
 public:
  explicit DiscoveryCall(const Arguments& arguments)
      : arguments_(arguments), run_("discover", arguments), request_(arguments) {
    if (arguments.has("workers")) replicas_.emplace(arguments);
  }

  void run(ResultSet& result) {
    try {
      discover_within_budget();
    } catch (const DeadlineExceeded&) {
      report_message(WARNING, "time_limit reached before the data was read",
                     "No rules were found, and none were saved.", "Raise time_limit.");
      return;
    }
    job_.set_deadline(std::nullopt);
    discovery_.phases.push_back({"read", reading_seconds_});
    return_rules(result, *dataset_, discovery_, run_.save(*dataset_, discovery_),
                 arguments_.get_flag("expand").value_or(false));
  }

 private:
  void discover_within_budget() {
    try {
      discover_in_memory();
      return;
    } catch (const MemoryBudgetExceeded&) {
      discovery_ = {};
      dataset_.reset();
    }
    if (!replicas_ && request_.skip_large_columns(kMinDocumentBytes)) {
      discover_within_budget();
      return;
    }
    const std::string reason =
        replicas_ ? "A search with workers holds all the rows." : request_.get_in_memory_reason();
    if (!reason.empty()) throw make_memory_error(estimate_required_memory(request_.plan()), reason);
    with_snapshot(request_.plan(), [&] { discover_with_retries(); });
  }

  // Retries with a smaller sample whenever the memory budget is exceeded.
  void discover_with_retries() {
    bool was_sample_loaded = false;
    for (const double memory_fraction : kSampleMemoryFractions) {
      try {
        discover_from_sample(memory_fraction);
        return;
      } catch (const MemoryBudgetExceeded& error) {
        was_sample_loaded |= dataset_.has_value();
        dataset_.reset();
        if (error.get_required_bytes() == 0 && memory_fraction > kSampleMemoryFractions.back())
          continue;
        if (!was_sample_loaded) throw;
        throw make_memory_error(0,
                                R"(The search has too many candidates. A lower "max_predicates" )"
                                R"(or a higher "min_rows" makes fewer.)");
      }
    }
  }

  template <class Read>
  DiscoverOptions read_and_bind(Read read_dataset) {
    job_.set_deadline(request_.deadline());
    read_dataset();
    job_.set_deadline(std::nullopt);
    reading_seconds_ = run_.seconds();
    return request_.bind(*dataset_, true);
  }

  void discover_in_memory() {
    const auto read_all = [&] { dataset_.emplace(request_.plan(), job_); };
    DiscoverOptions options =
        read_and_bind([&] { replicas_ ? with_stable_scans(read_all) : read_all(); });
    options.pruning_model = load_pruning_model(arguments_, dataset_->info(TableId(0)));
    std::optional<Discovery> remote = confirm_remote_discovery(*dataset_, options);
    discovery_ = remote
                     ? std::move(*remote)
                     : discover(dataset_->db(), options, job_, replicas_ ? &*replicas_ : nullptr);
    confirm_proposals(discovery_, *dataset_, options.min_confidence);
  }

  void discover_from_sample(double memory_fraction) {
    StreamingSample sample;
    const DiscoverOptions options = read_and_bind([&] {
      SampledTables sampled = scan_samples(request_.plan(), request_.seed(), memory_fraction, job_);
      sample = std::move(sampled.sample);
      dataset_.emplace(request_.plan(), std::move(sampled.tables), job_);
    });
    report_message(
        NOTICE,
        std::format("table {} does not fit in ree.max_memory",
                    quote_for_message(dataset_->info(TableId(0)).name)),
        std::format("Rules are sought in {} of its {} rows, and then counted on all of them.",
                    dataset_->db().tables[0].rows, sample.table_rows));
    // The groups of a derived column are mostly those of its first input.
    for (const Column& derived :
         std::span(dataset_->db().tables[0].columns).subspan(sample.by_column.size())) {
      const std::string input = get_columns(*derived.definition).at(0).name;
      sample.by_column.push_back(sample.by_column[dataset_->column(TableId(0), input).column]);
    }
    StreamedTable table(*dataset_);
    discovery_ = discover_out_of_core(dataset_->db(), sample, table, options, job_);
    confirm_proposals(discovery_, *dataset_, options.min_confidence);
  }

  const Arguments& arguments_;
  Run run_;
  DiscoveryRequest request_;
  std::optional<Replicas> replicas_;
  Job job_{make_job_settings()};
  std::optional<Dataset> dataset_;
  double reading_seconds_ = 0;
  Discovery discovery_;
};

Datum execute_discover(FunctionCallInfo call) {
  ResultSet result(call);
  const Arguments arguments(call);
  DiscoveryCall(arguments).run(result);
  return 0;
}

}  // namespace
}  // namespace ree::pg

REE_FUNCTION(ree_discover, ree::pg::execute_discover)
