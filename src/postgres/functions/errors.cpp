// ree_errors
#include "postgres/repair/error_detection_run.h"
#include "postgres/runtime/settings.h"

namespace ree::pg {
namespace {

void add_findings(const ErrorDetectionRun& run, ResultSet& result) {
  const Dataset& dataset = run.dataset();
  const auto null_if_empty = [](const auto& value) {
    return value.empty() ? std::nullopt : std::optional(value);
  };
  ScratchMemory scratch;
  for (const clean::Finding& finding : run.findings()) {
    dataset.job().check_interrupts();
    const Column& column = dataset.db().column({kSource, finding.column});
    result.add({format_row_identity(dataset, run.key(), finding.row), column.name,
                format_cell(dataset, finding.column, column.codes[finding.row]), finding.suggestion,
                finding.probability, run.get_rule_id(finding), null_if_empty(finding.rule),
                finding.evidence, null_if_empty(finding.alternatives), finding.get_type_name()});
    scratch.reset();
  }
}

Datum errors_function(FunctionCallInfo call) {
  ResultSet result(call);
  Job job(make_job_settings());
  ErrorDetectionRun::for_each_run(Arguments(call), ErrorDetectionRun::Rules::kAny, job,
                                  [&](const ErrorDetectionRun& run) { add_findings(run, result); });
  return 0;
}

}  // namespace
}  // namespace ree::pg

REE_FUNCTION(ree_errors, ree::pg::errors_function)
