// The steps for a monotone rule. Each row gets a position, in the order of
// ree/evaluation/monotone.h, and a rank, in the order of y. Two rows violate the rule exactly if
// they are an inversion of that permutation, so the counts take O(n log^2 n) time and no step lists
// pairs of rows.
#include <format>
#include <ranges>

#include "postgres/parser/expression_parser.h"
#include "postgres/sqlgen/count_query_builder.h"
#include "ree/evaluation/monotone.h"

namespace ree::pg {
namespace {

std::string format_sort_key(const std::string& column, bool is_descending) {
  return column + (is_descending ? " DESC" : "");
}

std::string format_window(const std::string& function, const SqlList& partition,
                          const SqlList& order) {
  SqlList clauses;
  if (!partition.empty()) clauses.push_back("PARTITION BY " + join_strings(partition, ", "));
  if (!order.empty()) clauses.push_back("ORDER BY " + join_strings(order, ", "));
  return function + " OVER (" + join_strings(clauses, " ") + ")";
}

// A row is in no inversion if its rank is both its position and the highest rank so far.
constexpr std::string_view kInvertedRowsQuery = R"(SELECT position, rank
  FROM (SELECT {0} AS position, {1} AS rank, max({1}) OVER (ORDER BY {0}) AS max_rank FROM ranks) AS r
  WHERE rank <> position OR rank <> max_rank)";

// Counts the later rows of lower rank. Such a pair is counted at the highest bit in which its ranks
// differ, by one window over all bits.
constexpr const char* kInversionsQuery =
    R"(SELECT position, sum(later_zeros * bit)::bigint AS inversion_count
  FROM (SELECT position, (rank >> shift) & 1 AS bit,
               sum(1 - ((rank >> shift) & 1)::int)
                 OVER (PARTITION BY shift, rank >> (shift + 1) ORDER BY position DESC) AS later_zeros
        FROM inverted_rows, unnest(ARRAY(SELECT generate_series(0, floor(log(2, max(rank)))::int) FROM inverted_rows)) AS shift
  ) AS bits
  GROUP BY position)";

// Patience sorting: each rank replaces the next higher element of `tails`, if there is one, and
// each replacement is one exception. Elements below all later ranks are dropped. The outer
// recursion keeps one state per 1000 rows, which bounds the temporary space.
constexpr const char* kRemovalsQuery = R"(WITH RECURSIVE sequence AS MATERIALIZED (
    SELECT array_agg(rank::int ORDER BY position) AS ranks, array_agg(min_rank::int ORDER BY position) AS min_ranks
    FROM (SELECT position, rank, min(rank) OVER (ORDER BY position DESC) AS min_rank FROM inverted_rows) AS r
  ), chunks (i, tails, removed) AS (
    SELECT 1, int4multirange(), 0
    UNION ALL
    SELECT last.* FROM chunks, LATERAL (
      WITH RECURSIVE walk (i, tails, removed) AS (
        SELECT chunks.i, chunks.tails, chunks.removed
        UNION ALL
        SELECT i + 1,
               (tails - multirange(int4range(coalesce(replaced, 0), coalesce(replaced + 1, 0)))
                      + multirange(int4range(rank, rank + 1))) * multirange(int4range(min_rank, NULL)),
               removed + (replaced IS NOT NULL)::int
        FROM walk,
             LATERAL (SELECT (SELECT ranks FROM sequence)[i] AS rank,
                             (SELECT min_ranks FROM sequence)[i] AS min_rank OFFSET 0) AS r,
             LATERAL (SELECT lower(tails * multirange(int4range(rank, NULL))) AS replaced OFFSET 0) AS t
        WHERE rank IS NOT NULL AND i < chunks.i + 1000)
      SELECT * FROM walk WHERE i > chunks.i ORDER BY i DESC LIMIT 1) AS last
  )
  SELECT max(removed)::bigint AS exceptions FROM chunks)";

}  // namespace

void CountQueryBuilder::add_monotone_verdicts(const std::set<std::string>& extra_columns,
                                              const std::vector<std::string>& key) {
  const MonotoneForm& form = monotone_.value();
  const auto format_name = [&](const std::string& name) {
    return RuleDeparser::format_column(make_column(subject_, name));
  };
  const std::string x = format_name(deparser_.get_column_name({subject_, form.x.column}));
  const std::string y = format_name(deparser_.get_column_name({subject_, form.y.column}));
  std::set<std::string> names = get_cell_columns();
  names.insert_range(extra_columns);
  const SqlList columns = names | std::views::transform(format_name) | std::ranges::to<SqlList>();
  const PairComparison comparison = get_pair_comparison(std::nullopt);
  const SqlList group = comparison.equal | std::views::transform(RuleDeparser::format_column) |
                        std::ranges::to<SqlList>();
  const std::string alias = format_variable(subject_);
  const std::string position = deparser_.make_unique_name("row_position");
  const std::string rank = deparser_.make_unique_name("row_rank");
  const std::string partners = deparser_.make_unique_name("partners");

  SqlList position_order =
      group + SqlList{format_sort_key(x, form.x.is_descending),
                      format_sort_key(y, form.y.is_descending == form.x.is_strict)};
  if (rejects_duplicates(form))
    position_order.append_range(key | std::views::transform(format_name));
  const std::string partner_count =
      format_window("count(*)", group, {format_sort_key(x, !form.x.is_descending)}) + " - " +
      (form.x.is_strict ? format_window("count(*)", group + SqlList{x}, {}) : "1");
  add_step("positions",
           {columns + SqlList{format_window("row_number()", {}, position_order) + " AS " + position,
                              partner_count + " AS " + partners},
            {deparser_.format_table(subject_)},
            format_conditions_on(subject_) + comparison.where});

  SqlList rank_order = group + SqlList{format_sort_key(y, form.y.is_descending)};
  if (form.y.is_strict) rank_order.push_back(format_sort_key(x, !form.x.is_descending));
  rank_order.push_back(format_sort_key(position, rejects_duplicates(form)));
  const Select ranks{{"*", format_window("row_number()", {}, rank_order) + " AS " + rank},
                     {"positions " + alias}};
  add_step("ranks", ranks.format("\n  "), true);
  add_step("inverted_rows", std::format(kInvertedRowsQuery, position, rank), true);
  add_step("inversions", kInversionsQuery);

  std::string violating = "coalesce(i.inversion_count, 0)";
  if (rejects_duplicates(form)) {
    // Two duplicates violate the rule in both directions, but are only one inversion.
    violating += " + " + format_window("count(*)", group + SqlList{x, y}, {position}) + " - 1";
  }
  add_step(
      "verdicts",
      {columns + SqlList{"1 AS " + weight_,
                         std::format("{} - ({}) AS {}", partners, violating, supporting_),
                         violating + " AS " + violating_, "i.position AS " + position, rank},
       {std::format("ranks {0} LEFT JOIN inversions i ON i.position = {0}.{1}", alias, position)}});
}

Select CountQueryBuilder::select_inverted_rows(const std::set<std::string>& columns,
                                               const std::vector<std::string>& key) {
  add_monotone_verdicts(columns, key);
  const std::string alias = format_variable(subject_);
  return {{},
          {"verdicts " + alias,
           std::format(
               "LATERAL (SELECT {0}.{1} AS violating, {0}.{2} AS position, {0}.{3} AS rank) AS v",
               alias, violating_, deparser_.make_unique_name("row_position"),
               deparser_.make_unique_name("row_rank"))},
          {"v.position IS NOT NULL"}};
}

void CountQueryBuilder::add_monotone_removals() { add_step("removals", kRemovalsQuery); }

}  // namespace ree::pg
