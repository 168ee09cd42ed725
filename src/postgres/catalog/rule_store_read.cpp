#include <ranges>

#include "postgres/catalog/catalog_query.h"
#include "postgres/catalog/rule_store.h"
#include "postgres/parser/expression_parser.h"
#include "postgres/parser/rule_parser.h"
#include "postgres/runtime/subtransaction.h"
#include "postgres/security/visibility.h"
#include "ree/common/assert.h"

namespace ree::pg {
namespace {

// One statement, so that a rule and its parts come from the same snapshot. Each result row has a
// PartKind and an array of text.
constexpr const char* kSelectRules = R"(
  SELECT r.rule_id, p.kind, p.fields
  FROM ree_store.rules r,
  LATERAL (
    SELECT 0, 0, 0, ARRAY[origin, status, support::text, violations::text, exceptions::text,
                         ree_store.get_rule_text(r.reads, tables, rule), meaning::text,
                         encode(float8send(tolerance), 'hex'), owner::text,
                         coalesce(time_zone, '')]
                       || ree_store.get_table_names(r.reads, tables)
    UNION ALL
    SELECT 1, ordinal, part,
           array_replace(ARRAY[part::text, is_consequence::text, operator,
                               left_variable::text, ree_store.get_column_name(r.reads, left_table, left_column),
                               right_variable::text, ree_store.get_column_name(r.reads, right_table, right_column),
                               slot::text, model, encode(float8send(threshold), 'hex'),
                               to_regtype(constant_type)::oid::text, expression], NULL, '')
    FROM ree_store.predicates WHERE rule_id = r.rule_id
    UNION ALL
    SELECT 2, pattern, 0, constants FROM ree_store.tableaux WHERE rule_id = r.rule_id
    UNION ALL
    SELECT CASE WHEN ree_store.may_read($1, r.owner, reads) THEN 3 ELSE 4 END,
              (row_number() OVER (ORDER BY matching))::int, 0,
           ARRAY(SELECT ARRAY[key, coalesce('=' || value, '')] 
                 FROM jsonb_each_text(ree_store.rename_keys(reads, matching)))
    FROM ree_store.exceptions WHERE rule_id = r.rule_id
  ) AS p (kind, major, minor, fields)
  WHERE r.rule_id = ANY ($2) AND ree_store.may_read($1, r.owner, r.reads)
  ORDER BY r.rule_id, p.kind, p.major, p.minor)";

constexpr const char* kSelectRuleset = R"(
  SELECT owner = $1, array_agg(rule_id ORDER BY rule_id) FILTER (WHERE rule_id IS NOT NULL)
  FROM (SELECT owner, rule_id, reads FROM ree_store.rules WHERE ruleset = $2
        UNION ALL
        SELECT owner, NULL, reads FROM ree_store.runs WHERE ruleset = $2) AS entry
  WHERE ree_store.may_read($1, owner, reads)
  GROUP BY owner
  ORDER BY 1 DESC)";

enum class PartKind { kRule, kPredicate, kPattern, kExemption, kHiddenExemption };

enum RuleField {
  kOrigin,
  kStatus,
  kSupport,
  kViolations,
  kExceptions,
  kText,
  kMeaning,
  kTolerance,
  kOwner,
  kTimeZone,
  kFirstTable
};
enum PredicateField {
  kPart,
  kIsConsequence,
  kOperator,
  kLeftVariable,
  kLeftColumn,
  kRightVariable,
  kRightColumn,
  kSlot,
  kModelName,
  kThreshold,
  kConstantType,
  kExpression
};

double read_float(const std::string& hex) {
  return std::bit_cast<double>(std::stoull(hex, nullptr, 16));
}

Exemption read_exemption(const std::vector<std::string>& fields) {
  Exemption exemption;
  for (std::size_t i = 0; i + 1 < fields.size(); i += 2) {
    const std::string& value = fields[i + 1];
    exemption[fields[i]] = value.empty() ? std::nullopt : std::optional(value.substr(1));
  }
  return exemption;
}

StoredRule read_rule(std::int64_t id, const std::vector<std::string>& fields) {
  StoredRule stored{id,
                    fields[kOrigin],
                    fields[kStatus],
                    {},
                    {std::stoull(fields[kSupport]), std::stoull(fields[kViolations]),
                     std::stoull(fields[kExceptions])},
                    localize_rule_text({fields.begin() + kFirstTable, fields.end()}, fields[kText]),
                    fields[kMeaning],
                    read_float(fields[kTolerance])};
  stored.owner = fields[kOwner];
  stored.time_zone = fields[kTimeZone];
  for (std::size_t i = kFirstTable; i < fields.size(); ++i) {
    const auto [schema, table] = split_qualified_name(fields[i]);
    stored.rule.variables.push_back({schema, table, fields[i]});
  }
  return stored;
}

// The rows of ree_store.predicates for one predicate, in the order of `part`.
using PredicateRows = std::vector<std::vector<std::string>>;

std::vector<Expression> read_operands(const PredicateRows& rows, PredicateField variable,
                                      PredicateField column) {
  std::vector<Expression> operands;
  for (const std::vector<std::string>& fields : rows) {
    if (!fields[variable].empty())
      operands.push_back({make_column(Var(std::stoul(fields[variable])), fields[column])});
  }
  return operands;
}

// Returns the slot of each wildcard, and records its type in `stored`.
std::vector<std::size_t> read_slots(const PredicateRows& rows, StoredRule& stored) {
  std::vector<std::size_t> slots;
  for (const std::vector<std::string>& fields : rows) {
    if (fields[kSlot].empty()) continue;
    const std::size_t slot = slots.emplace_back(std::stoul(fields[kSlot]) - 1);
    stored.slot_types.resize(std::max(stored.slot_types.size(), slot + 1));
    if (!fields[kConstantType].empty()) stored.slot_types[slot] = std::stoul(fields[kConstantType]);
  }
  return slots;
}

// An expression that does not parse makes only its own rule fail, when that is planned.
Expression read_expression(const PredicateRows& rows, StoredRule& stored) {
  Expression predicate{ast::RowConstructor{}, read_operands(rows, kLeftVariable, kLeftColumn)};
  const std::vector<std::size_t> slots = read_slots(rows, stored);
  const std::optional<Failure> error = run_in_subtransaction(
      [&] { predicate = parse_stored_predicate(rows[0][kExpression], get_columns(predicate)); });
  if (error) stored.load_error = error;
  std::size_t index = 0;
  for_each_node<ast::Wildcard>(predicate,
                               [&](ast::Wildcard& wildcard) { wildcard.slot = slots.at(index++); });
  return predicate;
}

Expression read_predicate(const PredicateRows& rows, StoredRule& stored) {
  const std::vector<std::string>& fields = rows[0];
  if (!fields[kExpression].empty()) return read_expression(rows, stored);
  const Op op = find_operator(fields[kOperator]).value();
  Expression predicate;
  for (const auto& [variable, column] :
       {std::pair(kLeftVariable, kLeftColumn), {kRightVariable, kRightColumn}}) {
    std::vector<Expression> columns = read_operands(rows, variable, column);
    const bool is_list = columns.size() > 1 || op == Op::kUnique || op == Op::kReferences;
    if (!columns.empty())
      predicate.operands.push_back(is_list ? Expression{ast::RowConstructor{}, columns}
                                           : columns[0]);
  }
  for (const std::size_t slot : read_slots(rows, stored))
    predicate.operands.push_back({ast::Wildcard{slot}});
  switch (op) {
    case Op::kEq:
    case Op::kNe:
    case Op::kLt:
    case Op::kLe:
    case Op::kGt:
    case Op::kGe:
      REE_ASSERT(predicate.operands.size() == 2);
      predicate.node = ast::Comparison{op};
      break;
    case Op::kIsNull:
    case Op::kIsNotNull:
      predicate.node = ast::NullTest{op};
      break;
    case Op::kMatch:
      predicate.node =
          ast::Model{fields[kModelName], fields[kThreshold].empty()
                                             ? std::nullopt
                                             : std::optional(read_float(fields[kThreshold]))};
      break;
    case Op::kUnique:
    case Op::kReferences:
      predicate.node = ast::Key{op};
  }
  REE_ASSERT(!predicate.operands.empty());
  return predicate;
}

void add_predicates(const PredicateRows& rows, StoredRule& stored) {
  const auto continues_predicate = [](const auto& /*previous*/, const auto& fields) {
    return fields[kPart] != "1";
  };
  for (const auto& chunk : rows | std::views::chunk_by(continues_predicate)) {
    Expression predicate = read_predicate({chunk.begin(), chunk.end()}, stored);
    (chunk[0][kIsConsequence] == "true" ? stored.rule.consequence
                                        : stored.rule.precondition.emplace_back()) =
        std::move(predicate);
  }
}

}  // namespace

std::vector<StoredRule> load_rules(const std::vector<std::int64_t>& ids) {
  const ScratchMemory scratch;
  std::vector<StoredRule> rules;
  PredicateRows predicate_rows;  // of the last rule
  for (const QueryRow& row : run_catalog_query(kSelectRules, {get_caller_key(), ids})) {
    std::vector<std::string> fields = get_text_array(row[2].datum);
    switch (static_cast<PartKind>(DatumGetInt32(row[1].datum))) {
      case PartKind::kRule:
        if (!rules.empty()) add_predicates(std::exchange(predicate_rows, {}), rules.back());
        rules.push_back(read_rule(DatumGetInt64(row[0].datum), fields));
        break;
      case PartKind::kPredicate:
        predicate_rows.push_back(std::move(fields));
        break;
      case PartKind::kPattern:
        rules.back().rule.tableau.push_back(std::move(fields));
        break;
      case PartKind::kExemption:
        rules.back().exemptions.push_back(read_exemption(fields));
        break;
      case PartKind::kHiddenExemption:
        rules.back().has_hidden_exemption = true;
    }
  }
  if (!rules.empty()) add_predicates(predicate_rows, rules.back());
  return rules;
}

std::vector<std::int64_t> get_ruleset_rule_ids(const std::string& ruleset) {
  const std::vector<QueryRow> sets = run_catalog_query(kSelectRuleset, {get_caller_key(), ruleset});
  if (sets.empty()) {
    throw Failure(ERRCODE_UNDEFINED_OBJECT,
                  "rule set " + quote_for_message(ruleset) + " does not exist", "",
                  "ree_rules shows the rule sets that you may see.");
  }
  if (sets.size() > 1 && !DatumGetBool(sets[0][0].datum)) {
    throw Failure(ERRCODE_AMBIGUOUS_ALIAS,
                  "several roles have a rule set " + quote_for_message(ruleset), "",
                  "Use SET ROLE to become the owner of the one that you mean.");
  }
  std::vector<std::int64_t> ids;
  if (sets[0][1].is_null) return ids;
  for (const SqlValue& id : get_array_elements(sets[0][1].datum))
    ids.push_back(DatumGetInt64(id.datum));
  return ids;
}

}  // namespace ree::pg
