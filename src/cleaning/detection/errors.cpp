// The passes of error detection:
//   1. column_profile        texts and frequencies of each column
//   2. grouped_rule          the known rules, as row groups
//   3. source_fusion         columns that several sources report on, which skip the later passes
//   4. approximate_fd_miner  further rules
//   5. histograms, spelling  the candidate errors of each column
//   6. localization          which cell of a row is wrong
//   7. repair_safety         only for a repair: which suggestions may overwrite a right value
//   8. columns/anomalies     the values that are suspect by themselves
//   9. constraints/diagnosis formulas, orders and other rules, which confirm cells and accuse them
#include "ree/cleaning/detection/errors.h"

#include <algorithm>
#include <charconv>
#include <set>
#include <tuple>

#include "cleaning/columns/anomalies.h"
#include "cleaning/constraints/diagnosis.h"
#include "cleaning/detection/finding_formatter.h"
#include "cleaning/detection/noise_model.h"
#include "cleaning/detection/rule_strength.h"
#include "cleaning/profile/text_forms.h"
#include "cleaning/repair/repair_safety.h"
#include "ree/cleaning/detection/placeholders.h"
#include "ree/common/assert.h"
#include "ree/common/loops.h"

namespace ree::clean {
namespace {

constexpr auto& kReport = kCleaning.report;

// Returns the type of an error whose correction differs only in how the text is written.
std::optional<Finding::Type> compare_spellings(std::string_view actual, std::string_view right) {
  if (normalize_format(actual) != normalize_format(right)) return std::nullopt;
  std::string composed = compose_unicode(actual);
  std::string composed_right = compose_unicode(right);
  if (composed == composed_right) return Finding::Type::kEncoding;
  for (std::string* text : {&composed, &composed_right}) *text = remove_whitespace(*text);
  return composed == composed_right ? Finding::Type::kWhitespace : Finding::Type::kCase;
}

class ErrorDetector {
 public:
  ErrorDetector(const Database& db, const ErrorOptions& options, Job& job)
      : db_(db),
        options_(options),
        job_(job),
        profiles_(build_column_profiles(db, options.numbers.get(), job)),
        keys_(db.tables[0], job),
        rules_(profiles_.size()),
        formatter_(db, options.rules, job) {}

  std::vector<Finding> run() {
    job_.report_progress("finding rules", 0);
    for (std::size_t index = 0; index < options_.rules.size(); ++index) add_known_rule(index);
    ApproximateFdMiner miner(profiles_, keys_, job_);
    if (const auto schema = detect_fusion_schema(profiles_, miner, job_)) fuse_sources(*schema);
    if (options_.mode != Mode::kKnownRules) add_mined_rules(miner);
    job_.report_progress("weighing cells", 0);
    find_rule_errors();
    weigh_all_evidence();
    sort_findings();
    return std::move(findings_);
  }

 private:
  using Mode = ErrorOptions::Mode;
  using Use = KnownRule::Use;

  [[nodiscard]] double get_min_probability() const {
    return options_.min_probability.value_or(kReport.min_tie_probability);
  }

  // Whether a known or rejected rule has the same columns. An FD includes its conditional forms.
  [[nodiscard]] bool is_known(const GroupedRule& rule) const {
    return known_forms_.contains({rule.target, rule.precondition_columns, true}) ||
           known_forms_.contains(
               {rule.target, rule.precondition_columns, rule.constant_columns.empty()});
  }

  void add_known_rule(std::size_t index) {
    const KnownRule& known = options_.rules[index];
    if (known.use == Use::kLabel && known.exempt.empty()) return;
    std::optional<GroupedRule> rule = group_rule(db_, profiles_, known, job_);
    if (!rule) return;
    const ColumnId target = rule->target;
    if (!known.exempt.empty()) {
      REE_ASSERT(known.exempt.size() == rule->groups.size());
      exemptions_.emplace_back(index,
                               rule->determines_value ? std::optional(target) : std::nullopt);
      Codes groups(rule->groups.size());
      for (std::size_t row = 0; row < groups.size(); ++row)
        groups[row] = known.exempt[row] ? kNull : rule->groups[row];
      rule->groups = EncodedColumnView(std::move(groups), rule->groups.limit());
    }
    if (known.use == Use::kLabel) return;
    if (rule->is_keyed)
      known_forms_.emplace(target, rule->precondition_columns, rule->constant_columns.empty());
    if (known.use == Use::kRejected) return;
    rule->known_index = index;
    rule->is_accepted = known.use == Use::kAccepted;
    rules_[target].push_back(*std::move(rule));
  }

  void assign_role(GroupedRule& mined) const {
    if (options_.mode != Mode::kDetect) mined.role = GroupedRule::Role::kSupport;
    for (const ColumnId column : mined.precondition_columns) {
      // Amounts that happen to be equal are no key.
      if (profiles_[column].is_amount) mined.role = GroupedRule::Role::kSupport;
      for (const GroupedRule& known : rules_[column]) {
        if (!known.is_accepted || !std::ranges::contains(known.precondition_columns, mined.target))
          continue;
        // A row may match the condition of a conditional FD by mistake.
        if (std::ranges::contains(known.constant_columns, mined.target) &&
            known.constant_columns != known.precondition_columns) {
          mined.role = std::max(mined.role, GroupedRule::Role::kCompete);
        } else {
          mined.reverses_accepted = true;
        }
      }
    }
  }

  void add_mined_rules(ApproximateFdMiner& miner) {
    const auto is_fused = [&](ColumnId column) { return fused_columns_.contains(column); };
    const auto is_allowed = [&](const GroupedRule& rule) {
      return !is_known(rule) && !is_fused(rule.target) &&
             std::ranges::none_of(rule.precondition_columns, is_fused);
    };
    for (GroupedRule& rule : miner.mine_rules(is_allowed)) {
      assign_role(rule);
      const ColumnId target = rule.target;
      rules_[target].push_back(std::move(rule));
    }
  }

  // Fuses the claim columns whose FD on the subject is known, or may be mined.
  void fuse_sources(FusionSchema schema) {
    std::vector<GroupedRule> fds(profiles_.size());
    std::erase_if(schema.claim_columns, [&](ColumnId column) {
      GroupedRule& fd = fds[column] = schema.make_fd(column);
      for (const GroupedRule& rule : rules_[column]) {
        if (rule.is_unary_fd() && rule.precondition_columns[0] == schema.subject) fd = rule;
      }
      return !fd.known_index && (options_.mode != Mode::kDetect || is_known(fd));
    });
    fused_columns_.insert_range(schema.claim_columns);
    for (const WrongClaim& claim :
         find_wrong_claims(profiles_, schema, get_min_probability(), job_)) {
      job_.check_interrupts();
      add_finding(formatter_.format_claim(claim, schema, fds[claim.column]), false);
    }
  }

  void find_rule_errors() {
    std::vector<ColumnEvidence> evidence(profiles_.size());
    job_.parallel_for(evidence.size(), [&](std::size_t column) {
      if (fused_columns_.contains(ColumnId(column))) return;
      ColumnProfile& profile = profiles_[column];
      auto& [rules, variants] = evidence[column];
      rules = build_histograms(std::move(rules_[column]), profiles_, job_);

      profile.uniform_swap_share = estimate_uniform_swap_share(profile, rules, job_);
      if (options_.mode == Mode::kDetect && !profile.is_trusted)
        variants = find_spelling_variants(profile, rules, job_);
    });
    demote_weak_rules(profiles_, evidence);
    for (const LocalizedError& error :
         localize_errors(profiles_, evidence, get_min_probability(), job_)) {
      job_.check_interrupts();
      if (!fused_columns_.contains(error.column))
        add_finding(formatter_.format_error(error), error.is_contested);
    }
    if (options_.mode != Mode::kRepair) return;
    const std::vector<ColumnId>& primary_key = db_.tables[0].primary_key;
    assess_repair_risks(db_, primary_key.empty() ? options_.unique_key : primary_key, profiles_,
                        evidence, findings_, job_);
  }

  // Adds the evidence of single columns and of constraints, and keeps the findings to report.
  void weigh_all_evidence() {
    std::vector<Suspect> suspects;
    suspects.reserve(findings_.size());
    for (std::size_t i = 0; i < findings_.size(); ++i)
      suspects.push_back({std::move(findings_[i]), thresholds_[i]});
    findings_.clear();
    const double min_probability = std::min(get_min_probability(), kReport.min_tie_probability);
    const IndependenceTest independence(profiles_, options_.constraints, keys_, job_);
    const bool reports_anomalies = options_.mode == Mode::kDetect;
    if (reports_anomalies ||
        std::ranges::any_of(options_.constraints, &Constraint::reports_cells)) {
      for (Finding& finding :
           find_column_anomalies(db_, profiles_, independence, min_probability, job_)) {
        if (!fused_columns_.contains(finding.column) && !is_exempt(finding))
          suspects.push_back(
              {std::move(finding), kReport.min_probability, true, reports_anomalies});
      }
    }
    for (Suspect& suspect : diagnose_rows(db_, profiles_, independence, options_.constraints,
                                          std::move(suspects), min_probability, job_)) {
      job_.check_interrupts();
      Finding& finding = suspect.finding;
      finding.probability = std::min(0.999, std::round(finding.probability * 1000) / 1000);
      if (!suspect.is_reportable || finding.probability == 0 ||
          finding.probability < options_.min_probability.value_or(suspect.threshold)) {
        continue;
      }
      refine_type(finding);
      if (reports_anomalies && finding.suggestion && finding.type == Finding::Type::kConflict &&
          finding.constraint == nullptr && !fused_columns_.contains(finding.column) &&
          finding.probability < kReport.min_suggestion_probability) {
        finding.alternatives = {*std::exchange(finding.suggestion, std::nullopt)};
      }
      findings_.push_back(std::move(finding));
    }
  }

  void refine_type(Finding& finding) const {
    const ColumnProfile& profile = profiles_[finding.column];
    const std::string_view text = profile.get_text(profile.column->codes[finding.row]);
    if (profile.present[finding.row] == kNull) {
      finding.type = Finding::Type::kMissing;
    } else if (finding.suggestion && !text.empty()) {
      finding.type = compare_spellings(text, *finding.suggestion).value_or(finding.type);
    }
  }

  // Whether the suggestion, from a related table, differs from the cell only by rounding.
  [[nodiscard]] bool is_rounding_difference(const Finding& finding) const {
    const ColumnProfile& profile = profiles_[finding.column];
    return finding.suggestion && profile.column->type == TypeClass::kNumber &&
           !profile.numbers.empty() &&
           is_same_number(finding.get_change().number,
                          profile.numbers[profile.column->codes[finding.row]]);
  }

  // Whether the suggestion, from a related table, lies beyond all numbers of the column by more
  // than their range.
  [[nodiscard]] bool has_implausible_lookup(const Finding& finding) const {
    const ColumnProfile& profile = profiles_[finding.column];
    if (!finding.is_from_other_column || !finding.suggestion || !profile.is_quantity())
      return false;
    const double least = profile.numbers[profile.sorted_values.front()];
    const double greatest = profile.numbers[profile.sorted_values.back()];
    const double own = profile.numbers[profile.column->codes[finding.row]];
    const double number = finding.get_change().number;
    return !std::isnan(own) && least < greatest &&
           std::max(least - number, number - greatest) > greatest - least;
  }

  // An exemption from a rule also covers the cell that the rule concludes, unless another accepted
  // rule reports that cell.
  [[nodiscard]] bool is_exempt(const Finding& finding) const {
    const bool is_by_accepted_rule =
        finding.known_rule && options_.rules[*finding.known_rule].use == Use::kAccepted;
    return std::ranges::any_of(exemptions_, [&](const auto& exemption) {
      const auto& [index, target] = exemption;
      return options_.rules[index].exempt[finding.row] &&
             (finding.known_rule == index || (finding.column == target && !is_by_accepted_rule));
    });
  }

  void add_finding(Finding finding, bool is_contested) {
    double threshold = is_contested ? kReport.min_contested_probability : kReport.min_probability;
    if (!finding.alternatives.empty()) threshold = kReport.min_tie_probability;
    if (is_exempt(finding) || is_rounding_difference(finding)) return;
    if (has_implausible_lookup(finding)) {
      finding.probability *= kReport.implausible_lookup_share;
      finding.evidence += "; the wrong cell is more likely in the joined row";
    }
    // A placeholder may replace only another spelling of itself.
    if (finding.suggestion && is_placeholder(*finding.suggestion) &&
        profiles_[finding.column].present[finding.row] != kNull) {
      finding.suggestion.reset();
    }
    findings_.push_back(std::move(finding));
    thresholds_.push_back(threshold);
  }

  // Ties are ordered by column and by the hashes of the row, so the scan order has no effect.
  void sort_findings() {
    sort_checked(findings_, job_, [&](const Finding& a, const Finding& b) {
      if (a.probability != b.probability) return a.probability > b.probability;
      if (a.column != b.column) return a.column < b.column;
      for (const Column& column : db_.tables[0].columns) {
        const Value left = column.codes[a.row];
        const Value right = column.codes[b.row];
        if (left != right) return column.hashes[left] < column.hashes[right];
      }
      return false;
    });
  }

  const Database& db_;
  const ErrorOptions& options_;
  Job& job_;
  ColumnProfiles profiles_;
  RowSamplingKeys keys_;
  std::vector<std::vector<GroupedRule>> rules_;  // by target
  // Of each known or rejected rule: its target, its precondition columns, and whether it is an FD.
  std::set<std::tuple<ColumnId, std::vector<ColumnId>, bool>> known_forms_;
  std::set<ColumnId> fused_columns_;
  // The index of each rule that has exempt rows, with its target if it determines a value.
  std::vector<std::pair<std::size_t, std::optional<ColumnId>>> exemptions_;
  FindingFormatter formatter_;
  std::vector<Finding> findings_;
  std::vector<double> thresholds_;  // Suspect::threshold of each finding that add_finding has added
};

}  // namespace

const char* Finding::get_type_name() const {
  constexpr std::array kNames{"conflict", "typo",   "case",    "whitespace",
                              "encoding", "format", "unit",    "missing",
                              "outlier",  "domain", "default", "duplicate"};
  return kNames.at(std::to_underlying(type));
}

CellChange Finding::get_change() const {
  CellChange change{column, suggested_value, suggestion.value()};
  const std::string_view text = change.text;
  if (std::from_chars(text.begin(), text.end(), change.number).ptr != text.end())
    change.number = NAN;
  return change;
}

std::vector<Finding> find_errors(const Database& db, const ErrorOptions& options, Job& job) {
  if (db.tables[0].rows == 0 || db.tables[0].columns.empty()) return {};
  return ErrorDetector(db, options, job).run();
}

}  // namespace ree::clean
