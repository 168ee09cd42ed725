// ree_infer and ree_infer_cells
#include "ree/cleaning/inference/infer.h"
#include "postgres/catalog/run_store.h"
#include "postgres/discovery/discovery_request.h"
#include "postgres/discovery/found_rules.h"
#include "postgres/repair/error_detection_run.h"
#include "postgres/runtime/memory_budget.h"
#include "postgres/runtime/settings.h"

namespace ree::pg {
namespace {

// The key identifies the rows of dirty cells. It also seeds the sample, so both functions read it.
Dataset read_with_key(DiscoveryRequest& request, Job& job) {
  ReadPlan plan = request.plan();
  plan.add_primary_key(kSource);
  try {
    return {plan, job};
  } catch (const MemoryBudgetExceeded&) {
    if (!request.skip_large_columns(kMinLongValueBytes)) throw;
  }
  return read_with_key(request, job);
}

clean::Inference run_inference(const Arguments& arguments, const DiscoveryRequest& request,
                               Dataset& dataset) {
  const DiscoverOptions checked = request.bind(dataset);
  clean::InferOptions options;
  options.excluded = checked.excluded;
  options.min_rows = checked.min_rows;
  if (arguments.has("min_confidence")) options.min_confidence = checked.min_confidence;
  if (arguments.has("max_predicates")) options.max_predicates = checked.max_predicates;
  options.reduce = checked.reduce;
  options.dependencies = arguments.get_flag("dependencies").value_or(false);
  return clean::infer_rules(dataset.db(), options, dataset.job());
}

Datum infer_function(FunctionCallInfo call) {
  ResultSet result(call);
  const Arguments arguments(call);
  const Run run("infer", arguments);
  DiscoveryRequest request(arguments);
  Job job(make_job_settings());
  Dataset dataset = read_with_key(request, job);
  const Discovery discovery = run_inference(arguments, request, dataset).discovery;
  return_rules(result, dataset, discovery, run.save(dataset, discovery),
               arguments.get_flag("expand").value_or(false));
  return 0;
}

Datum infer_cells_function(FunctionCallInfo call) {
  ResultSet result(call);
  const Arguments arguments(call);
  DiscoveryRequest request(arguments);
  Job job(make_job_settings());
  Dataset dataset = read_with_key(request, job);
  const clean::Inference inference = run_inference(arguments, request, dataset);
  ScratchMemory scratch;
  for (const clean::DirtyCell& cell : inference.cells) {
    job.check_interrupts();
    const Column& column = dataset.db().column({kSource, cell.column});
    result.add({format_row_identity(dataset, dataset.db().tables[kSource].primary_key, cell.row),
                column.name, format_cell(dataset, cell.column, column.codes[cell.row]),
                format_cell(dataset, cell.column, cell.right_value)});
    scratch.reset();
  }
  return 0;
}

}  // namespace
}  // namespace ree::pg

REE_FUNCTION(ree_infer, ree::pg::infer_function)
REE_FUNCTION(ree_infer_cells, ree::pg::infer_cells_function)
