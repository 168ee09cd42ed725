// The SQL functions ree_create_model and ree_drop_model.
#include <algorithm>
#include <map>

#include "postgres/catalog/catalog_query.h"
#include "postgres/models/match_input.h"
#include "postgres/models/named_model.h"
#include "postgres/runtime/arguments.h"
#include "postgres/runtime/settings.h"
#include "postgres/types/sql_text.h"

extern "C" {
#include <miscadmin.h>
}

namespace ree::pg {
namespace {

// Throws if an argument that `kind` requires is missing, or one that it does not accept is given.
void check_kind_arguments(const std::string& kind, const Arguments& arguments) {
  static const std::map<std::string, Names> accepting_kinds{
      {"pairs", {"pairs", "record", "link"}},
      {"function", {"function"}},
      {"blocking", {"function"}},
      {"threshold", {"edit", "trigram", "tfidf", "cosine", "record", "link"}}};
  static const std::map<std::string, Names> required_arguments{
      {"tfidf", {"source"}},
      {"function", {"function"}},
      {"pairs", {"pairs"}},
      {"record", {"source"}},
      {"link", {"source", "other", "pairs"}}};
  for (const auto& [argument, kinds] : accepting_kinds) {
    if (!arguments.has(argument) || std::ranges::contains(kinds, kind)) continue;
    throw Failure(ERRCODE_INVALID_PARAMETER_VALUE, "a model of kind " + quote_for_message(kind) +
                                                       " takes no argument " +
                                                       quote_for_message(argument));
  }
  for (const std::string& argument :
       required_arguments.contains(kind) ? required_arguments.at(kind) : Names()) {
    if (arguments.has(argument)) continue;
    throw Failure(ERRCODE_INVALID_PARAMETER_VALUE, "a model of kind " + quote_for_message(kind) +
                                                       " needs the argument " +
                                                       quote_for_message(argument));
  }
  if (arguments.has("other") && !arguments.has("source")) {
    throw Failure(ERRCODE_INVALID_PARAMETER_VALUE,
                  R"(argument "other" needs the argument "source")");
  }
}

void check_model_name(const std::string& name) {
  static const Names reserved{"",         "edit", "trigram", "tfidf", "cosine", "similar",  "equal",
                              "constant", "join", "unequal", "order", "null",   "one_sided"};
  if (!std::ranges::contains(reserved, normalize_keyword(name)) && name.size() < NAMEDATALEN)
    return;
  reject_argument(
      "name", quote_for_message(name),
      "Choose a name of 1 to 63 bytes that no built-in model or kind of predicate has.");
}

Names get_model_column_names(const Database& db, const std::vector<ColumnRef>& columns) {
  Names names;
  for (const ColumnRef column : columns) names.push_back(db.column(column).name);
  return names;
}

class ModelBuilder {
 public:
  ModelBuilder(const Arguments& arguments, ModelEntry entry)
      : entry(std::move(entry)), arguments_(arguments), request_(parse_match_request(arguments)) {
    if (arguments.has("pairs")) request_.known = arguments.get_table("pairs");
  }

  void build() {
    if (entry.kind == "record" || entry.kind == "link") return train();
    resolve_columns();
    if (entry.kind == "tfidf") count_documents();
    if (entry.kind == "pairs") copy_pairs();
    if (entry.kind == "function") bind_function();
  }

  ModelEntry entry;
  ReadSet reads;

 private:
  void record_reads(const Dataset& data) {
    for (const ReadPlan::Entry& table : data.plan().entries()) {
      for (const std::string& column : table.columns) reads.add(table.info, column);
    }
  }

  void resolve_columns() {
    entry.columns = request_.columns.value_or(Names());
    entry.other_columns = request_.other_columns.value_or(Names());
    const auto check = [](Oid table, Names& columns) {
      const TableInfo info = TableInfo::open(table);
      for (std::string& column : columns) column = info.require_column(column).name;
      return info.qualified_name();
    };
    if (request_.source != InvalidOid) entry.source = check(request_.source, entry.columns);
    if (request_.other == InvalidOid) return;
    if (entry.other_columns.empty()) entry.other_columns = entry.columns;
    entry.other = check(request_.other, entry.other_columns);
  }

  void train() {
    MatchInput input(request_, job_);
    const Dataset& data = input.data();
    match::MatchTask& task = input.task;
    task.is_link_prediction = entry.kind == "link";
    if (task.is_link_prediction && task.right.empty()) {
      reject_argument("other", entry.name, "A link predictor needs two different tables.");
    }
    for (const auto* side : {&task.left, &task.right}) {
      if (side->empty() || data.db().tables[side->front().table].rows > 0) continue;
      throw Failure(ERRCODE_DATA_EXCEPTION, "cannot train a model on an empty table");
    }
    entry.data = match::train_record_model(data.db(), task, job_);
    entry.source = data.info(task.left[0].table).qualified_name();
    entry.columns = get_model_column_names(data.db(), task.left);
    if (!task.right.empty()) entry.other = data.info(task.right[0].table).qualified_name();
    entry.other_columns = get_model_column_names(data.db(), task.right);
    record_reads(data);
  }

  void count_documents() {
    MatchInput input(request_, job_);
    std::vector<match::DistinctInputs> documents;
    for (const auto* side : {&input.task.left, &input.task.right}) {
      if (!side->empty())
        documents.push_back(match::get_distinct_inputs(input.data().db(), *side, job_));
    }
    entry.data = match::serialize_tfidf_model(documents, job_);
    record_reads(input.data());
  }

  void copy_pairs() {
    const auto target = [](Oid table, const Names& columns) {
      const bool by_key = columns.empty() && table != InvalidOid;
      return PairTable::Target{table, by_key ? TableInfo::open(table).primary_key : columns};
    };
    const Oid other = request_.other != InvalidOid ? request_.other : request_.source;
    ReadPlan plan;
    const PairTable pairs = PairTable::open(
        plan, request_.known, target(request_.source, entry.columns),
        target(other, entry.other_columns.empty() ? entry.columns : entry.other_columns));
    const Dataset data(plan, job_);
    const auto side = [&](const Names& columns) {
      return match::get_distinct_inputs(data.db(), get_column_refs(data, pairs.table, columns),
                                        job_);
    };
    const match::DistinctInputs left = side(pairs.left);
    const match::DistinctInputs right = side(pairs.right);
    match::Links links;
    for (std::size_t row = 0; row < left.codes.size(); ++row) {
      job_.check_interrupts(row);
      if (left.codes[row] == kNull || right.codes[row] == kNull) continue;
      if (pairs.get_label(data, row).value_or(false))
        links.push_back({left.codes[row] - 1, right.codes[row] - 1});
    }
    const PairTable::Target& a = pairs.left_target;
    const PairTable::Target& b = pairs.right_target;
    const bool symmetric = a.table != InvalidOid && a.table == b.table && a.columns == b.columns;
    entry.data = match::serialize_pairs_model(left.inputs, right.inputs, links, symmetric, job_);
    if (a.table != InvalidOid) entry.source = TableInfo::open(a.table).qualified_name();
    if (b.table != InvalidOid) entry.other = TableInfo::open(b.table).qualified_name();
    entry.columns = a.columns;
    entry.other_columns = b.columns;
    record_reads(data);
  }

  void bind_function() {
    const ModelFunction function(arguments_.get_required("function"));
    function.check_privileges(GetUserId());
    entry.function = function.signature();
    entry.data = function.definition();
    if (!arguments_.has("blocking")) return;
    const NamedModel blocking = NamedModel::require(arguments_.get_required("blocking"), job_);
    if (blocking.function() != nullptr || blocking.entry().name == entry.name) {
      reject_argument("blocking", quote_for_message(blocking.entry().name),
                      "Name another model, which is not a function.");
    }
    entry.blocking = blocking.entry().name;
  }

  const Arguments& arguments_;
  MatchRequest request_;
  Job job_{make_job_settings()};
};

// Returns an example ree_match call, with `a` and `b` as placeholders for unknown columns.
std::string format_model_call(const ModelEntry& entry) {
  const auto operand = [](const std::string& var, Names columns, const char* placeholder) {
    for (std::string& column : columns) column = var + "." + quote_sql_identifier(column);
    if (columns.empty()) return var + "." + placeholder;
    return columns.size() == 1 ? columns[0] : "ROW(" + join_strings(columns, ", ") + ")";
  };
  const bool is_unary =
      !entry.function.empty() && ModelFunction(entry.function).argument_types().size() ==
                                     std::max<std::size_t>(1, entry.columns.size());
  const Names& right = entry.other_columns.empty() ? entry.columns : entry.other_columns;
  return "ree_match(" + quote_sql_literal(entry.name) + ", " + operand("t0", entry.columns, "a") +
         (is_unary ? "" : ", " + operand("t1", right, "b")) + ")";
}

Datum create_model_function(FunctionCallInfo call) {
  const Arguments arguments(call);
  Names kinds;
  for (const ModelKind& kind : get_model_kinds()) kinds.push_back(kind.name);
  std::ignore = arguments.get_required("kind");
  ModelEntry entry{arguments.get_required("name"),
                   kinds[arguments.get_choice("kind", kinds).value()]};
  check_model_name(entry.name);
  check_kind_arguments(entry.kind, arguments);
  entry.threshold = arguments.get_number("threshold", std::numeric_limits<double>::denorm_min(), 1,
                                         "Give a fraction above 0, up to 1.");
  const bool replace = arguments.get_flag("replace").value_or(false);
  require_writable("Create the model on the primary server.");
  check_model_name_is_free(entry.name, replace);

  ModelBuilder builder(arguments, std::move(entry));
  builder.build();
  save_model_entry(builder.entry, builder.reads, replace);
  return SqlValue(format_model_call(builder.entry)).datum;
}

Datum drop_model_function(FunctionCallInfo call) {
  const std::string name = Arguments(call).get_required("name");
  require_writable("Drop the model on the primary server.");
  if (drop_model_entry(name)) return 0;
  throw Failure(ERRCODE_UNDEFINED_OBJECT, "model " + quote_for_message(name) + " does not exist",
                {}, "ree_models shows the models that you may see.");
}

}  // namespace
}  // namespace ree::pg

REE_FUNCTION(ree_create_model, ree::pg::create_model_function)
REE_FUNCTION(ree_drop_model, ree::pg::drop_model_function)
