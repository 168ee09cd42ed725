// The RowTests of rules that compare a row with the other rows of the source. Each builds its index
// on first use, since most rules are never asked about a changed row.
#include <numeric>

#include "ree/cleaning/detection/constraint.h"
#include "ree/common/hash.h"
#include "ree/common/loops.h"
#include "ree/evaluation/dependency.h"

namespace ree::clean {
namespace {

// The code of a changed cell whose value no row has.
constexpr Value kAbsentValue{UINT32_MAX};

const CellChange* find_change(std::span<const CellChange> changes, ColumnId column) {
  const auto found = std::ranges::find(changes, column, &CellChange::column);
  return found == changes.end() ? nullptr : &*found;
}

Value get_changed_code(const Table& table, Row row, ColumnId column,
                       std::span<const CellChange> changes) {
  const CellChange* change = find_change(changes, column);
  return change == nullptr ? table.columns[column].codes[row]
                           : change->value.value_or(kAbsentValue);
}

// Returns nullopt if a part of the key is NULL.
std::optional<std::uint64_t> hash_changed_key(const Table& table, Row row,
                                              std::span<const ColumnId> key,
                                              std::span<const CellChange> changes = {}) {
  std::uint64_t hash = 0;
  for (const ColumnId column : key) {
    const Value value = get_changed_code(table, row, column, changes);
    if (value == kNull) return std::nullopt;
    hash = mix_bits(hash + value);
  }
  return hash;
}

class KeyTest : public RowTest {
 public:
  KeyTest(const Database& db, const Rule& rule, std::vector<Verdict> verdicts, const Job& job)
      : db_(db),
        job_(job),
        verdicts_(std::move(verdicts)),
        is_unique_(rule.consequence.op == Op::kUnique) {
    for (const auto& part : rule.key) key_.push_back(part.first.column);
  }

  Verdict evaluate(Row row, std::span<const CellChange> changes) override {
    const Table& table = db_.tables[0];
    const std::optional<std::uint64_t> hash = hash_changed_key(table, row, key_, changes);
    if (hash == hash_changed_key(table, row, key_)) return verdicts_[row];
    if (!hash) return Verdict::kUntested;
    if (key_verdicts_.empty()) {
      for_each_checked(table.rows, job_, [&](std::size_t other) {
        key_verdicts_[hash_changed_key(table, Row(other), key_).value_or(0)] = verdicts_[other];
      });
    }
    const auto found = key_verdicts_.find(*hash);
    if (is_unique_) return found == key_verdicts_.end() ? Verdict::kHolds : Verdict::kViolated;
    return found == key_verdicts_.end() ? Verdict::kUnknown : found->second;
  }

 private:
  const Database& db_;
  const Job& job_;
  std::vector<Verdict> verdicts_;
  bool is_unique_;
  std::vector<ColumnId> key_;
  HashMap<std::uint64_t, Verdict> key_verdicts_;
};

// A row satisfies the dependency if at least half of the other rows of its group have its value.
class DependencyTest : public RowTest {
 public:
  DependencyTest(const Database& db, const Rule& rule, const Job& job) : db_(db), job_(job) {
    for (const Predicate& predicate : rule.precondition) key_.push_back(predicate.left.column);
    key_with_target_ = key_;
    key_with_target_.push_back(rule.consequence.left.column);
  }

  Verdict evaluate(Row row, std::span<const CellChange> changes) override {
    const Table& table = db_.tables[0];
    if (row_counts_.empty()) {
      for_each_checked(table.rows, job_, [&](std::size_t other) {
        const std::optional<std::uint64_t> hash = hash_assumed_key(Row(other), key_with_target_);
        ++row_counts_[hash.value_or(0)];
        if (hash) ++row_counts_[hash_assumed_key(Row(other), key_).value_or(0)];
      });
    }
    if (!hash_changed_key(table, row, key_with_target_, changes)) return Verdict::kUntested;
    const bool is_counted = hash_assumed_key(row, key_with_target_).has_value();
    const auto count_other_rows = [&](std::span<const ColumnId> key) {
      const std::optional<std::uint64_t> hash = hash_changed_key(table, row, key, changes);
      const auto found = row_counts_.find(hash.value_or(0));
      if (found == row_counts_.end()) return 0U;
      return found->second - (is_counted && hash == hash_assumed_key(row, key) ? 1 : 0);
    };
    const std::uint32_t group_rows = count_other_rows(key_);
    if (group_rows == 0) return Verdict::kUntested;
    return 2 * count_other_rows(key_with_target_) >= group_rows ? Verdict::kHolds
                                                                : Verdict::kViolated;
  }

  void assume_changes(Row row, std::span<const CellChange> changes) override {
    if (!std::ranges::contains(changes, key_with_target_.back(), &CellChange::column)) return;
    assumed_changes_[row].assign_range(changes);
    if (!row_counts_.empty()) row_counts_.clear();
  }

 private:
  [[nodiscard]] std::optional<std::uint64_t> hash_assumed_key(Row row,
                                                              std::span<const ColumnId> key) const {
    const auto found = assumed_changes_.find(row);
    return found == assumed_changes_.end()
               ? hash_changed_key(db_.tables[0], row, key)
               : hash_changed_key(db_.tables[0], row, key, found->second);
  }

  const Database& db_;
  const Job& job_;
  std::vector<ColumnId> key_;
  std::vector<ColumnId> key_with_target_;
  HashMap<Row, std::vector<CellChange>> assumed_changes_;
  HashMap<std::uint64_t, std::uint32_t> row_counts_;  // by the hash of either key
};

// A value satisfies the rule if it lies between those of the adjacent rows that are not blamed.
class MonotoneTest : public RowTest {
 public:
  MonotoneTest(const Database& db, MonotoneForm form, std::vector<Verdict> verdicts,
               const NumberSource& numbers, const Job& job)
      : db_(db),
        numbers_(numbers),
        job_(job),
        form_(std::move(form)),
        verdicts_(std::move(verdicts)) {}

  Verdict evaluate(Row row, std::span<const CellChange> changes) override {
    if (verdicts_[row] == Verdict::kUntested) return Verdict::kUntested;
    const CellChange* change = find_change(changes, form_.y.column);
    if (change == nullptr) return changes.empty() ? verdicts_[row] : Verdict::kUnknown;
    if (change->value == kNull) return Verdict::kUntested;
    const double number = change->value ? get_number(form_.y, *change->value) : change->number;
    if (std::isnan(number)) return Verdict::kUnknown;
    const double direction = form_.x.is_descending == form_.y.is_descending ? 1 : -1;
    const auto [previous, next] = find_neighbors(row);
    for (const auto& [neighbor, sign] : {std::pair(previous, direction), {next, -direction}}) {
      if (neighbor == kNull) continue;
      const double step = sign * (number - get_number(form_.y, neighbor));
      if (step < 0 || (step == 0 && form_.y.is_strict)) return Verdict::kViolated;
    }
    return Verdict::kHolds;
  }

  std::optional<CellChange> solve(Row row, ColumnId column) override {
    if (column != form_.y.column || verdicts_[row] == Verdict::kUntested) return std::nullopt;
    const auto [previous, next] = find_neighbors(row);
    if (previous == kNull && next == kNull) return std::nullopt;
    return CellChange{column, previous == kNull ? next : previous};
  }

 private:
  struct Entry {
    std::pair<Value, double> position;  // the group and x
    double y;
    Value y_value;
  };

  [[nodiscard]] double get_number(const MonotoneForm::Axis& axis, Value value) const {
    return value == kNull ? NAN : numbers_.get_number({TableId(0), axis.column}, value);
  }

  [[nodiscard]] std::pair<Value, double> get_position(Row row) const {
    return {groups_[row], get_number(form_.x, db_.tables[0].columns[form_.x.column].codes[row])};
  }

  // Returns the values of y before and after the row, or kNull.
  std::pair<Value, Value> find_neighbors(Row row) {
    if (groups_.size() == 0) sort_entries();
    const auto position = get_position(row);
    if (std::isnan(position.second)) return {kNull, kNull};
    const auto tied = std::ranges::equal_range(entries_, position, {}, &Entry::position);
    const auto get_value = [&](const Entry& entry) {
      return entry.position.first == position.first ? entry.y_value : kNull;
    };
    return {tied.begin() == entries_.begin() ? kNull : get_value(tied.begin()[-1]),
            tied.end() == entries_.end() ? kNull : get_value(*tied.end())};
  }

  void sort_entries() {
    groups_ = get_symmetric_groups(db_, form_.grouping, job_);
    for_each_checked(verdicts_.size(), job_, [&](std::size_t row) {
      if (verdicts_[row] != Verdict::kHolds) return;
      const Value value = db_.tables[0].columns[form_.y.column].codes[row];
      const Entry entry{get_position(Row(row)), get_number(form_.y, value), value};
      if (!std::isnan(entry.position.second) && !std::isnan(entry.y)) entries_.push_back(entry);
    });
    const double direction = form_.x.is_descending == form_.y.is_descending ? 1 : -1;
    sort_checked(entries_, job_, [&](const Entry& a, const Entry& b) {
      return std::pair(a.position, direction * a.y) < std::pair(b.position, direction * b.y);
    });
  }

  const Database& db_;
  const NumberSource& numbers_;
  const Job& job_;
  MonotoneForm form_;
  std::vector<Verdict> verdicts_;
  EncodedColumnView groups_;
  std::vector<Entry> entries_;
};

}  // namespace

bool Constraint::is_violated_by(Row row, std::span<const CellChange> changes) const {
  std::vector<CellChange> relevant;
  std::ranges::copy_if(changes, std::back_inserter(relevant), [&](const CellChange& change) {
    return find_operand(change.column) != nullptr;
  });
  if (relevant.empty() || (verdicts.empty() && !test)) return false;
  const Verdict before = verdicts.empty() ? test->evaluate(row, {}) : verdicts[row];
  if (before == Verdict::kViolated) return false;
  const Verdict after = test ? test->evaluate(row, relevant) : Verdict::kUnknown;
  // An untested row may be an exception that violates the rule already.
  if (after == Verdict::kViolated)
    return before == Verdict::kHolds || test->evaluate(row, {}) != Verdict::kViolated;
  // Hardly any other value satisfies an equation that holds.
  return after == Verdict::kUnknown && before == Verdict::kHolds && kind == Kind::kEquation;
}

const Constraint* find_violated_constraint(std::span<const Constraint> constraints, Row row,
                                           std::span<const CellChange> changes) {
  for (const Constraint& constraint : constraints) {
    if (constraint.is_violated_by(row, changes)) return &constraint;
  }
  return nullptr;
}

std::unique_ptr<RowTest> make_cross_row_test(const Database& db, const Rule& rule,
                                             const std::vector<Verdict>& verdicts,
                                             const NumberSource& numbers, const Job& job) {
  const auto is_stored = [&](ColumnId column) { return !db.tables[0].columns[column].definition; };
  if (rule.on_key()) {
    const bool is_plain = rule.precondition.empty() &&
                          std::ranges::all_of(rule.key, [&](const std::pair<Term, Term>& part) {
                            return is_stored(part.first.column);
                          });
    return is_plain ? std::make_unique<KeyTest>(db, rule, verdicts, job) : nullptr;
  }
  if (rule.variables != std::vector{TableId(0), TableId(0)}) return nullptr;
  if (std::optional<MonotoneForm> form = get_monotone_form(rule)) {
    for (const ColumnId column : {form->x.column, form->y.column}) {
      if (!is_stored(column) || numbers.get_type({TableId(0), column}) == NumberType::kNone)
        return nullptr;
    }
    return std::make_unique<MonotoneTest>(db, *std::move(form), verdicts, numbers, job);
  }
  bool is_dependency = true;
  for_each_predicate(rule, [&](const Predicate& predicate) {
    is_dependency &= equates_one_column(predicate) && is_stored(predicate.left.column);
  });
  return is_dependency ? std::make_unique<DependencyTest>(db, rule, job) : nullptr;
}

}  // namespace ree::clean
