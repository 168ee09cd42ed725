#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <map>
#include <set>

#include "postgres/catalog/catalog_query.h"
#include "postgres/catalog/rule_store.h"
#include "postgres/parser/binding.h"
#include "postgres/security/visibility.h"
#include "postgres/types/sql_text.h"
#include "ree/rule/deparse.h"

namespace ree::pg {
namespace {

constexpr const char* kUpsertRules = R"(
  INSERT INTO ree_store.rules AS r (owner, ruleset, origin, run_id, identity, meaning, rule, tables,
      reads, support, violations, confidence, exceptions, score, patterns)
  SELECT $12, $13, $14, $15, identity::uuid, meaning::uuid, rule, tables::text[], reads::text[],
         support, violations, confidence, exceptions, score, patterns
  FROM unnest($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
       AS new (identity, meaning, rule, tables, reads,
               support, violations, confidence, exceptions, score, patterns)
  ON CONFLICT (owner, ruleset, identity) DO UPDATE
  SET run_id = coalesce(excluded.run_id, r.run_id), meaning = excluded.meaning, rule = excluded.rule,
      tables = excluded.tables, reads = excluded.reads, patterns = excluded.patterns,
      score = CASE WHEN $15 IS NULL THEN r.score ELSE excluded.score END,
      (support, violations, confidence, exceptions) = (
        SELECT r.support, r.violations, r.confidence, r.exceptions WHERE r.rule_id = ANY ($16)
        UNION ALL
        SELECT excluded.support, excluded.violations, excluded.confidence, excluded.exceptions
        WHERE r.rule_id <> ALL ($16))
  RETURNING replace(identity::text, '-', ''), rule_id)";

// A typed rule replaces no other, and a run replaces only unaccepted, unfrozen rules of its own
// origin.
constexpr const char* kSelectFixedRules = R"(
  SELECT replace(meaning::text, '-', ''), replace(identity::text, '-', '') FROM ree_store.rules
  WHERE owner = $1 AND ruleset = $2 AND (status = 'accepted' OR $3 = $4 OR origin <> $3 OR rule_id = ANY ($5))
  ORDER BY rule_id)";

constexpr const char* kDeleteRules = R"(
  WITH deleted AS (DELETE FROM ree_store.rules WHERE owner = $1 AND rule_id = ANY ($2) RETURNING rule_id),
       exceptions AS (DELETE FROM ree_store.exceptions WHERE rule_id IN (TABLE deleted)),
       baselines AS (DELETE FROM ree_store.baselines WHERE rule_id IN (TABLE deleted)),
       expectations AS (DELETE FROM ree_store.expectations WHERE rule_id IN (TABLE deleted)),
       checks AS (DELETE FROM ree_store.checks WHERE rule_id IN (TABLE deleted))
  TABLE deleted)";

constexpr const char* kDeleteParts = R"(
  WITH predicates AS (DELETE FROM ree_store.predicates WHERE rule_id = ANY ($1))
  DELETE FROM ree_store.tableaux WHERE rule_id = ANY ($1))";

constexpr const char* kInsertPredicates = R"(
  INSERT INTO ree_store.predicates (rule_id, ordinal, part, is_consequence,
      left_variable, left_table, left_column, operator, right_variable, right_table, right_column,
      slot, constant_type, model, threshold, expression)
  SELECT * FROM unnest($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16))";

constexpr const char* kInsertPatterns = R"(
  INSERT INTO ree_store.tableaux (rule_id, pattern, constants,
                                  support, violations, confidence, exceptions, score)
  SELECT rule_id, pattern, constants::text[], support, violations, confidence, exceptions, score
  FROM unnest($1, $2, $3, $4, $5, $6, $7, $8)
       AS new (rule_id, pattern, constants, support, violations, confidence, exceptions, score))";

template <class T>
std::optional<T> make_optional_if(bool condition, T value) {
  return condition ? std::optional<T>(std::move(value)) : std::nullopt;
}

// A constant outside the tableau has no column in ree_store.predicates but `expression`.
bool is_stored_as_expression(const Expression& predicate) {
  return !is_simple_predicate(predicate) || contains_node<ast::Constant>(predicate);
}

// Serializes a predicate for the digests, which are stored, so its format must not change.
std::string serialize_structure(const Expression& predicate, const RuleTree& rule,
                                bool with_constants) {
  const bool has_constants = with_constants && contains_node<ast::Wildcard>(predicate);
  if (is_stored_as_expression(predicate)) {
    return format_array({deparse_expression(
        has_constants ? substitute_wildcards(predicate, rule.tableau.at(0)) : predicate)});
  }
  std::array<std::string, 2> sides;
  for (std::size_t side = 0; side < sides.size(); ++side) {
    for (const ast::Column& column : get_operand_columns(predicate, side)) {
      sides.at(side) += format_array({std::to_string(column.var), column.name});
    }
  }
  Op op = get_predicate_operator(predicate).value();
  if (compares_column_with<ast::Column>(predicate) && sides[1] < sides[0]) {
    std::swap(sides[0], sides[1]);
    op = commute_operator(op);
  }
  const ast::Model model = predicate.is<ast::Model>() ? predicate.get<ast::Model>() : ast::Model{};
  return format_array(
      {sides[0], get_operator(op).sql, sides[1], model.name,
       model.threshold ? format_number(*model.threshold) : "",
       has_constants ? "=" + rule.tableau.at(0)[predicate.operands[1].get<ast::Wildcard>().slot]
                     : ""});
}

std::string serialize_structure(const RuleTree& rule, bool with_constants) {
  std::vector<std::string> parts;
  parts.reserve(rule.precondition.size());
  for (const Expression& predicate : rule.precondition) {
    parts.push_back(serialize_structure(predicate, rule, with_constants));
  }
  std::ranges::sort(parts);
  parts.push_back(serialize_structure(rule.consequence, rule, with_constants));
  for (const RuleVariable& variable : rule.variables) {
    parts.push_back(format_array({variable.schema, variable.table}));
  }
  return format_array(parts);
}

// 32 hexadecimal digits.
std::string compute_digest(const std::string& text) {
  XXH128_canonical_t digest;
  XXH128_canonicalFromHash(&digest, XXH3_128bits(text.data(), text.size()));
  std::string digits;
  for (const unsigned char byte : digest.digest) digits += std::format("{:02x}", byte);
  return digits;
}

std::string compute_content_hash(const RuleTree& rule) {
  if (rule.tableau.size() <= 1) return compute_digest(serialize_structure(rule, true));
  std::vector<std::string> patterns(rule.tableau.size());
  std::ranges::transform(rule.tableau, patterns.begin(), format_array);
  std::ranges::sort(patterns);
  return compute_digest(serialize_structure(rule, false) + join_strings(patterns, ""));
}

// Decides which saved rule, if any, each rule is going to replace.
class IdentityAssigner {
 public:
  IdentityAssigner(const std::string& ruleset, const std::string& origin,
                   const std::vector<std::int64_t>& frozen_ids)
      : is_typed_(origin == kTypedOrigin) {
    const ScratchMemory scratch;
    for (const QueryRow& row : run_catalog_query(
             kSelectFixedRules, {get_caller_key(), ruleset, origin, kTypedOrigin, frozen_ids})) {
      fixed_by_meaning_.emplace(get_text(row[0].datum), get_text(row[1].datum));
      used_identities_.insert(get_text(row[1].datum));
    }
  }

  std::string assign(const RuleTree& rule, const std::string& meaning) {
    if (auto same = fixed_by_meaning_.extract(meaning)) return same.mapped();
    // Several rules have one structure if they differ in which wildcards share a slot, or if an
    // accepted one has other patterns.
    const std::string structure = serialize_structure(rule, is_typed_);
    for (int repeat = 0;; ++repeat) {
      std::string identity = make_rule_identity(structure, repeat);
      if (used_identities_.insert(identity).second) return identity;
    }
  }

 private:
  bool is_typed_;
  std::map<std::string, std::string> fixed_by_meaning_;
  std::set<std::string> used_identities_;
};

// Returns the text of `predicate` with $1, $2, ... for its columns, which it appends to `columns`.
// The first is the column that the predicate is about.
std::string parameterize_columns(Expression predicate, std::vector<ast::Column>& columns) {
  const auto get_number = [&](const ast::Column& column) {
    auto found = std::ranges::find_if(columns, [&](const ast::Column& other) {
      return other.var == column.var && other.name == column.name;
    });
    if (found == columns.end()) found = columns.insert(found, column);
    return found - columns.begin() + 1;
  };
  std::ranges::for_each(get_unaggregated_columns(predicate), get_number);
  for_each_subexpression(predicate, [&](Expression& part) {
    if (part.is<ast::Column>())
      part.node = ast::Parameter{"$" + std::to_string(get_number(part.get<ast::Column>()))};
  });
  return deparse_expression(predicate);
}

// Produces the catalog rows of one rule.
class RuleWriter {
 public:
  RuleWriter(const ReadPlan& plan, RuleRecord record) : plan_(plan), record_(std::move(record)) {
    for (const TableId table : record_.rule.tables)
      tables_.push_back(plan.info(table).qualified_name());
  }

  [[nodiscard]] const RuleTree& get_rule() const { return record_.rule.generalized; }

  void add_rule(const std::string& identity, const std::string& meaning, RowBatch& batch) const {
    ReadSet reads;
    for (const TableId table : record_.rule.tables) reads.add(plan_.info(table));
    for_each_rule_node<ast::Column>(get_rule(), [&](const ast::Column& column) {
      reads.add(plan_.info(record_.rule.tables[column.var]), column.name);
    });
    for_each_rule_node<ast::Model>(get_rule(),
                                   [&](const ast::Model& model) { reads.add_model(model.name); });
    const Counts& counts = record_.total.counts;
    batch.add({identity, meaning, record_.rule.text, format_array(tables_), reads.format_array(),
               counts.support, counts.violations, counts.confidence(), counts.exceptions,
               record_.total.score, static_cast<int>(get_rule().tableau.size())});
  }

  void add_predicates(std::int64_t id, RowBatch& batch) const {
    int ordinal = 0;
    for_each_predicate(get_rule(), [&](const Expression& predicate) {
      add_predicate(id, ++ordinal, predicate, batch);
    });
  }

  void add_patterns(std::int64_t id, RowBatch& batch) const {
    for (std::size_t i = 0; i < get_rule().tableau.size(); ++i) {
      const bool has_counts = !record_.patterns.empty() || get_rule().tableau.size() == 1;
      const ScoredCounts& scored = record_.patterns.empty() ? record_.total : record_.patterns[i];
      const Counts& counts = scored.counts;
      batch.add({id, static_cast<int>(i + 1), format_array(get_rule().tableau[i]),
                 make_optional_if(has_counts, counts.support),
                 make_optional_if(has_counts, counts.violations),
                 has_counts ? counts.confidence() : std::nullopt,
                 make_optional_if(has_counts, counts.exceptions),
                 make_optional_if(has_counts, scored.score)});
    }
  }

 private:
  struct StoredColumn {
    std::optional<int> variable;
    std::optional<std::string> table;
    std::optional<std::string> name;
  };

  [[nodiscard]] StoredColumn get_stored_column(const std::vector<ast::Column>& columns,
                                               std::size_t part) const {
    if (part >= columns.size()) return {};
    return {int{columns[part].var}, tables_[columns[part].var], columns[part].name};
  }

  // Row `part` has that column of each operand, and that wildcard. The columns of an expression are
  // all on the left, and its text is in the first row.
  void add_predicate(std::int64_t id, int ordinal, const Expression& predicate,
                     RowBatch& batch) const {
    std::vector<ast::Column> left_columns;
    std::vector<ast::Column> right_columns;
    std::optional<std::string> expression;
    if (is_stored_as_expression(predicate)) {
      expression = parameterize_columns(predicate, left_columns);
    } else {
      left_columns = get_operand_columns(predicate, 0);
      right_columns = get_operand_columns(predicate, 1);
    }
    std::vector<std::size_t> slots;
    for_each_node<ast::Wildcard>(
        predicate, [&](const ast::Wildcard& wildcard) { slots.push_back(wildcard.slot); });
    const char* op =
        expression ? "expression" : get_operator(get_predicate_operator(predicate).value()).sql;
    const ast::Model model =
        predicate.is<ast::Model>() ? predicate.get<ast::Model>() : ast::Model{};
    const std::size_t part_count =
        std::max({left_columns.size(), right_columns.size(), slots.size(), std::size_t{1}});
    for (std::size_t part = 0; part < part_count; ++part) {
      const StoredColumn left = get_stored_column(left_columns, part);
      const StoredColumn right = get_stored_column(right_columns, part);
      const std::optional<std::size_t> slot =
          part < slots.size() ? std::optional(slots[part]) : std::nullopt;
      batch.add({id, ordinal, static_cast<int>(part + 1), &predicate == &get_rule().consequence,
                 left.variable, left.table, left.name, op, right.variable, right.table, right.name,
                 slot.transform([](std::size_t index) { return static_cast<int>(index + 1); }),
                 slot.transform([&](std::size_t index) {
                   return get_type_name(record_.rule.slot_types.at(index));
                 }),
                 make_optional_if(predicate.is<ast::Model>(), model.name), model.threshold,
                 part == 0 ? expression : std::nullopt});
    }
  }

  const ReadPlan& plan_;
  RuleRecord record_;
  std::vector<std::string> tables_;
};

// get_record(index) is called once for each index below `rule_count`.
std::vector<std::int64_t> store_records(const ReadPlan& plan, std::size_t rule_count,
                                        const std::function<RuleRecord(std::size_t)>& get_record,
                                        const std::string& ruleset, const std::string& origin,
                                        std::optional<std::int64_t> run_id,
                                        const std::vector<std::int64_t>& frozen_ids) {
  // Writing in batches bounds the memory that the server holds outside ree.max_memory.
  constexpr std::size_t kRowsInBatch = 20000;
  std::vector<std::int64_t> ids;
  IdentityAssigner identities(ruleset, origin, frozen_ids);
  while (ids.size() < rule_count) {
    const ScratchMemory scratch;
    std::vector<RuleWriter> writers;
    std::map<std::string, std::size_t> positions;
    RowBatch rule_rows;
    for (std::size_t rows = 0; rows < kRowsInBatch && ids.size() + writers.size() < rule_count;) {
      const RuleWriter& writer =
          writers.emplace_back(plan, get_record(ids.size() + writers.size()));
      const std::string meaning = compute_content_hash(writer.get_rule());
      const std::string identity = identities.assign(writer.get_rule(), meaning);
      positions[identity] = writers.size() - 1;
      writer.add_rule(identity, meaning, rule_rows);
      rows += 2 + writer.get_rule().precondition.size() + writer.get_rule().tableau.size();
    }
    std::vector<std::int64_t> batch_ids(writers.size());
    for (const QueryRow& row :
         rule_rows.run(kUpsertRules, {get_caller_key(), ruleset, origin, run_id, frozen_ids})) {
      batch_ids[positions.at(get_text(row[0].datum))] = DatumGetInt64(row[1].datum);
    }
    RowBatch predicates;
    RowBatch patterns;
    for (std::size_t i = 0; i < writers.size(); ++i) {
      writers[i].add_predicates(batch_ids[i], predicates);
      writers[i].add_patterns(batch_ids[i], patterns);
    }
    run_catalog_query(kDeleteParts, {batch_ids});
    predicates.run(kInsertPredicates);
    patterns.run(kInsertPatterns);
    ids.insert(ids.end(), batch_ids.begin(), batch_ids.end());
  }
  return ids;
}

}  // namespace

std::vector<std::int64_t> store_rules(Dataset& dataset, std::span<const Discovery::Entry> rules,
                                      const std::string& ruleset, const std::string& origin,
                                      std::optional<std::int64_t> run_id,
                                      const std::vector<std::int64_t>& frozen_ids) {
  const auto get_record = [&](std::size_t index) {
    const auto [found, proposal] = rules[index];
    return found != nullptr
               ? RuleRecord{normalize_rule(found->rule, dataset), found->total, found->patterns}
               : RuleRecord{normalize_rule(proposal->rule, dataset), proposal->total, {}};
  };
  dataset.clear_alignments();  // normalize_rule interns constants
  return store_records(dataset.plan(), rules.size(), get_record, ruleset, origin, run_id,
                       frozen_ids);
}

std::vector<std::int64_t> store_rules(const ReadPlan& plan, std::span<const RuleRecord> rules,
                                      const std::string& ruleset, const std::string& origin,
                                      std::optional<std::int64_t> run_id,
                                      const std::vector<std::int64_t>& frozen_ids) {
  return store_records(
      plan, rules.size(), [&](std::size_t index) { return rules[index]; }, ruleset, origin, run_id,
      frozen_ids);
}

RuleDigests compute_rule_digests(const StoredRule& stored) {
  return {serialize_structure(stored.rule, stored.origin == kTypedOrigin),
          compute_content_hash(stored.rule)};
}

std::string make_rule_identity(const std::string& structure, int repeat) {
  return compute_digest(structure + std::to_string(repeat));
}

std::size_t delete_rules(const std::vector<std::int64_t>& ids) {
  if (ids.empty()) return 0;
  const std::vector<std::int64_t> deleted =
      get_first_column_ids(run_catalog_query(kDeleteRules, {get_caller_key(), ids}));
  run_catalog_query(kDeleteParts, {deleted});
  return deleted.size();
}

}  // namespace ree::pg
