#include "cleaning/detection/spelling.h"

#include <unicode/uchar.h>

#include <algorithm>
#include <bit>
#include <boost/container/small_vector.hpp>
#include <tuple>

#include "cleaning/profile/distributions.h"
#include "cleaning/profile/text_forms.h"
#include "ree/common/loops.h"
#include "ree/common/statistics.h"
#include "ree/matching/edit_distance.h"
#include "ree/matching/model.h"
#include "ree/matching/text.h"

namespace ree::clean {
namespace {

constexpr auto& kSpelling = kCleaning.spelling;

// A frequent form of which a rare form may be a misspelling.
struct Correction {
  std::uint32_t usual_form = 0;
  ErrorType error_type = kTypo;
  bool touches_number = false;
  double look_alikes = 0;
  double odds = 0;
};

struct TextForm {
  std::string text;
  Value example;  // the most frequent of `values`
  std::uint32_t row_count = 0;
  std::uint32_t observations = 0;
  boost::container::small_vector<Value, 2> values{};
  std::vector<Correction> corrections{};

  [[nodiscard]] const Correction* find_best_correction() const {
    if (corrections.empty()) return nullptr;
    return &*std::ranges::max_element(corrections, {}, [](const Correction& correction) {
      return std::tuple(correction.error_type == kFormat, correction.odds, ~correction.usual_form);
    });
  }
};

struct Spelling {
  std::u32string characters;
  std::uint64_t bigrams = 0;  // a bit for the hash of each, with the two at the ends

  explicit Spelling(std::string_view text) : characters(match::decode_utf8(text)) {
    for (std::size_t i = 0; i <= characters.size(); ++i) {
      const std::uint32_t bigram = (i > 0 ? characters[i - 1] << 11U : 0) + characters[i];
      bigrams |= std::uint64_t{1} << (bigram * 0x9E3779B1U >> 26U);
    }
  }

  // A necessary condition for min_similarity and are_typing_errors.
  [[nodiscard]] bool may_misspell(const Spelling& usual) const {
    const std::size_t size = characters.size();
    const std::size_t usual_size = usual.characters.size();
    const auto max_edits =
        std::size_t((1 - kSpelling.min_similarity) * double(std::max(size, usual_size)));
    const std::size_t max_bigrams = 2 * std::min(max_edits, kSpelling.max_free_edits);
    // A repetition is one edit, however long it is.
    if (usual_size <= size + kSpelling.max_free_edits && size <= usual_size + max_edits &&
        std::size_t(std::max(std::popcount(bigrams & ~usual.bigrams),
                             std::popcount(usual.bigrams & ~bigrams))) <= max_bigrams) {
      return true;
    }
    if (size != usual_size || max_edits <= kSpelling.max_free_edits) return false;
    std::size_t substituted_count = 0;
    for (std::size_t i = 0; i < size && substituted_count <= max_edits; ++i)
      substituted_count += characters[i] != usual.characters[i] ? 1 : 0;
    return substituted_count <= max_edits;
  }
};

struct FormDifference {
  double edit_count = 0;
  std::size_t letter_count = 0;  // in the words of the usual form that the edits touch
  bool touches_number = false;
  bool adds_letter = false;
};

bool is_letter(char32_t c) { return u_isalpha(static_cast<UChar32>(c)) != 0; }

FormDifference compare_forms(const std::string& rare, const std::string& usual, double similarity) {
  const std::u32string a = match::decode_utf8(rare);
  const std::u32string b = match::decode_utf8(usual);
  const std::size_t prefix = std::ranges::mismatch(a, b).in1 - a.begin();
  const std::size_t suffix =
      std::mismatch(a.rbegin(), a.rend() - prefix, b.rbegin(), b.rend() - prefix).first -
      a.rbegin();
  const std::u32string added = a.substr(prefix, a.size() - suffix - prefix);
  const std::u32string removed = b.substr(prefix, b.size() - suffix - prefix);
  FormDifference difference;
  difference.edit_count = std::round((1 - similarity) * double(std::max(a.size(), b.size())));
  const bool is_transposition = added.size() == 2 && removed == std::u32string{added[1], added[0]};
  const bool is_repetition = removed.empty() && a.substr(0, prefix).ends_with(added);
  if (is_transposition || is_repetition) difference.edit_count = 1;

  std::size_t begin = prefix;
  std::size_t end = b.size() - suffix;
  difference.touches_number = std::any_of(b.begin() + (begin > 0 ? begin - 1 : 0),
                                          b.begin() + std::min(end + 1, b.size()), is_digit) ||
                              std::ranges::any_of(added, is_digit);
  difference.adds_letter = std::ranges::any_of(added, is_letter);
  while (begin > 0 && is_letter(b[begin - 1])) --begin;
  while (end < b.size() && is_letter(b[end])) ++end;
  difference.letter_count = std::count_if(b.begin() + begin, b.begin() + end, is_letter);
  return difference;
}

// Returns `form` with the numbers of `text`, or nullopt unless they have equally many.
std::optional<std::string> unmask_numbers(std::string_view form, std::string_view text) {
  std::string result;
  const auto* position = text.begin();
  for (const char c : form) {
    if (c != '0') {
      result += c;
      continue;
    }
    const auto* number = std::find_if(position, text.end(), is_digit);
    position = std::find_if_not(number, text.end(), is_digit);
    if (number == position) return std::nullopt;
    result.append(number, position);
  }
  if (std::any_of(position, text.end(), is_digit)) return std::nullopt;
  return result;
}

// Whether the texts have the same words, and each word after different spaces starts or ends at the
// same offset in both: the spaces then pad fields of a fixed width.
bool has_same_field_offsets(std::string_view a, std::string_view b) {
  for (std::size_t i = 0, j = 0; i < a.size() || j < b.size();) {
    const std::size_t a_begin = std::min(a.find_first_not_of(' ', i), a.size());
    const std::size_t b_begin = std::min(b.find_first_not_of(' ', j), b.size());
    const bool has_same_spaces = a_begin - i == b_begin - j;
    i = std::min(a.find(' ', a_begin), a.size());
    j = std::min(b.find(' ', b_begin), b.size());
    if (mask_numbers(a.substr(a_begin, i - a_begin)) !=
            mask_numbers(b.substr(b_begin, j - b_begin)) ||
        (!has_same_spaces && a_begin != b_begin && i != j)) {
      return false;
    }
  }
  return true;
}

// Returns each value's row count, in which an entity whose rows all agree counts once.
std::vector<std::uint32_t> count_observations(const Column& column,
                                              const EncodedColumnView& entities, const Job& job) {
  std::vector<Value> values(entities.limit());  // kUnknown once a row differs from the first value
  std::vector<std::uint32_t> row_counts(entities.limit());
  for (std::size_t row = 0; row < entities.size(); ++row) {
    job.check_interrupts(row);
    Value& value = values[entities[row]];
    value = value == kNull || value == column.codes[row] ? column.codes[row] : kUnknown;
    if (value != kNull) ++row_counts[entities[row]];
  }
  std::vector<std::uint32_t> observations = column.counts;
  for (Value entity{1}; entity < values.size(); ++entity) {
    if (values[entity] != kNull && values[entity] != kUnknown)
      observations[values[entity]] -= row_counts[entity] - 1;
  }
  return observations;
}

class SpellingChecker {
 public:
  SpellingChecker(const ColumnProfile& profile, const EncodedColumnView& entities, Job& job)
      : profile_(profile), job_(job) {
    collect_forms(count_observations(*profile.column, entities, job));
    while (usual_count_ < std::min(forms_.size(), kSpelling.max_usual_forms) &&
           forms_[usual_count_].row_count >= kSpelling.dominance) {
      ++usual_count_;
    }
  }

  std::vector<SpellingVariant> run() {
    if (usual_count_ == 0) return {};
    add_format_corrections();
    add_word_corrections();
    add_number_corrections();
    Rates rates{};
    rates.fill(kSpelling.initial_rate);
    for (int iteration = 0; iteration < kSpelling.iterations; ++iteration) update_odds(rates);
    return list_variants();
  }

 private:
  using Rates = std::array<double, kErrorTypeCount>;

  void collect_forms(const std::vector<std::uint32_t>& observations) {
    const Column& column = *profile_.column;
    HashMap<std::string_view, std::uint32_t> indexes(profile_.texts.size());
    forms_.reserve(profile_.texts.size());  // so that the keys of `indexes` stay valid
    const auto get_rank = [&](Value v) { return std::pair(column.counts[v], column.hashes[v]); };
    for (Value value{1}; value < profile_.texts.size(); ++value) {
      job_.check_interrupts(value);
      if (column.counts[value] == 0 || profile_.texts[value].empty()) continue;
      forms_.push_back({mask_numbers(profile_.texts[value]), value});
      const auto [entry, is_new] = indexes.try_emplace(forms_.back().text, forms_.size() - 1);
      if (!is_new) forms_.pop_back();
      TextForm& form = forms_[entry->second];
      if (get_rank(value) > get_rank(form.example)) form.example = value;
      form.row_count += column.counts[value];
      form.observations += observations[value];
      form.values.push_back(value);
    }
    const auto rare_forms = std::ranges::partition(
        forms_, [](const TextForm& form) { return form.row_count >= kSpelling.dominance; });
    std::ranges::sort(forms_.begin(), rare_forms.begin(), std::greater(),
                      [&](const TextForm& form) {
                        return std::pair(form.row_count, column.hashes[form.example]);
                      });
  }

  [[nodiscard]] bool dominates(std::uint32_t usual, std::uint32_t rare) const {
    return forms_[usual].row_count >= kSpelling.dominance * forms_[rare].row_count &&
           forms_[usual].observations >= kSpelling.dominance * forms_[rare].observations;
  }

  void add_format_corrections() {
    HashMap<std::u32string, std::uint32_t> usual_forms;
    for (std::uint32_t form = 0; form < forms_.size(); ++form) {
      job_.check_interrupts(form);
      const std::u32string normalized = normalize_format(forms_[form].text);
      const auto usual = usual_forms.find(normalized);
      if (usual == usual_forms.end()) {
        if (form < usual_count_) usual_forms.emplace(normalized, form);
      } else if (dominates(usual->second, form)) {
        const bool is_code = normalized.size() <= kSpelling.max_code_length &&
                             std::ranges::any_of(normalized, is_letter);
        forms_[form].corrections.push_back(
            {usual->second, kFormat, false,
             is_code ? kSpelling.code_look_alikes : kSpelling.format_look_alikes});
      }
    }
  }

  // Returns the pairs of a form and an earlier one among the first `usual_count` that may be its
  // correction. Most are excluded by their bigrams, of which an edit changes at most two.
  [[nodiscard]] std::vector<match::ScoredLink> find_similar_forms(std::uint32_t usual_count) const {
    std::vector<Spelling> usual_forms;
    for (const TextForm& form : std::span(forms_).first(usual_count))
      usual_forms.emplace_back(form.text);
    constexpr std::size_t kChunkForms = 512;
    std::vector<std::vector<match::ScoredLink>> parts(forms_.size() / kChunkForms + 1);
    parallel_for_chunks(forms_.size(), kChunkForms, job_, [&](std::size_t begin, std::size_t end) {
      for (std::uint32_t rare = begin; rare < end; ++rare) {
        job_.check_interrupts();
        const Spelling own(forms_[rare].text);
        for (std::uint32_t usual = 0; usual < std::min(rare, usual_count); ++usual) {
          if (!own.may_misspell(usual_forms[usual])) continue;
          const double similarity = match::get_edit_similarity(
              own.characters, usual_forms[usual].characters, kSpelling.min_similarity, job_);
          if (similarity >= kSpelling.min_similarity)
            parts[begin / kChunkForms].push_back({{rare, usual}, similarity});
        }
      }
    });
    std::vector<match::ScoredLink> links;
    for (const auto& part : parts) links.append_range(part);
    return links;
  }

  void add_word_corrections() {
    std::uint32_t eligible_count = 0;
    while (eligible_count < usual_count_ &&
           forms_[eligible_count].row_count * kSpelling.forms_per_row >= forms_.size()) {
      ++eligible_count;
    }
    if (eligible_count == 0) return;
    std::vector<std::pair<match::Link, FormDifference>> candidates;
    std::array<double, 3> peer_counts{};  // by edit count: pairs of equally frequent usual forms
    for (const auto& [link, similarity] : find_similar_forms(eligible_count)) {
      job_.check_interrupts();
      const TextForm& rare = forms_[link.left];
      const TextForm& usual = forms_[link.right];
      const FormDifference difference = compare_forms(rare.text, usual.text, similarity);
      if (difference.touches_number ||
          !are_typing_errors(rare.text, usual.text, difference.edit_count) ||
          double(difference.letter_count) < kSpelling.letters_per_edit * difference.edit_count) {
        continue;
      }
      if (dominates(link.right, link.left)) {
        candidates.emplace_back(link, difference);
      } else if (link.left < usual_count_ && difference.edit_count < peer_counts.size() &&
                 rare.corrections.empty() &&
                 usual.row_count < kSpelling.dominance * rare.row_count) {
        ++peer_counts[static_cast<std::size_t>(difference.edit_count)];
      }
    }
    for (const auto& [link, difference] : candidates) {
      const double edit_count = difference.edit_count;
      const double shared =
          double(difference.letter_count) - kSpelling.edit_letter_cost * edit_count;
      const double collision_rate =
          std::max(kSpelling.min_collision_rate,
                   kSpelling.collision_rate * std::pow(kSpelling.collision_decay, shared));
      const double crowding =
          (peer_counts[1] + (edit_count > 1 ? peer_counts[2] : 0)) / double(eligible_count);
      const double look_alikes =
          kSpelling.word_look_alikes * (shared < 2 ? kSpelling.short_word_factor : 1) * edit_count +
          collision_rate * double(forms_.size()) + kSpelling.crowding_weight * crowding;
      forms_[link.left].corrections.push_back({link.right, kTypo, false, look_alikes});
    }
  }

  // If a few main forms cover nearly all rows, a letter within a number is suspect too.
  void add_number_corrections() {
    const auto row_count = double(profile_.present.size() - profile_.column->counts[kNull]);
    std::uint32_t main_count = 0;
    double covered_rows = 0;
    while (main_count < usual_count_ &&
           forms_[main_count].row_count >= row_count / kSpelling.main_form_divisor) {
      covered_rows += forms_[main_count++].row_count;
    }
    if (covered_rows < kSpelling.min_main_coverage * row_count) return;
    std::vector<std::pair<std::uint32_t, std::uint32_t>> pairs;
    for (std::uint32_t rare = main_count; rare < forms_.size(); ++rare) {
      job_.check_interrupts();
      const TextForm& form = forms_[rare];
      for (std::uint32_t usual = 0; usual < main_count; ++usual) {
        const std::string& text = forms_[usual].text;
        if (!text.contains('0') || !dominates(usual, rare)) continue;
        const FormDifference difference =
            compare_forms(form.text, text, compute_edit_similarity(form.text, text, job_));
        if (!difference.touches_number || !difference.adds_letter || difference.edit_count > 2)
          continue;
        // Values that recur show that this column has letters in numbers by design.
        if (form.observations >
            kSpelling.max_number_repeats * form.values.size() + kSpelling.number_repeat_margin) {
          return;
        }
        pairs.emplace_back(rare, usual);
      }
    }
    for (const auto& [rare, usual] : pairs)
      forms_[rare].corrections.push_back({usual, kTypo, true, kSpelling.number_look_alikes});
  }

  // One EM iteration: computes the odds from `rates`, and then `rates` from the odds.
  void update_odds(Rates& rates) {
    std::array<FixedPointSum, kErrorTypeCount> error_counts{};
    double total = 0;
    for (TextForm& form : forms_) {
      const double size = form.observations;
      total += size;
      for (Correction& correction : form.corrections) {
        const double usual_size = forms_[correction.usual_form].observations;
        const double expected = usual_size * rates[correction.error_type];
        // A format variant recurs as often as a correct value does, and a very rare typo may too.
        const double size_ratio =
            get_error_size_probability(size, expected / kSpelling.typo_variants) /
            get_exception_size_probability(size, usual_size);
        const double min_ratio =
            size * kSpelling.rare_typo_ratio < usual_size ? kSpelling.rare_typo_recurrence : 0;
        const double recurrence =
            correction.error_type == kFormat ? 1 : std::max(size_ratio, min_ratio);
        correction.odds =
            std::min(expected, kSpelling.max_expected_errors) * recurrence / correction.look_alikes;
        if (correction.touches_number)
          correction.odds = std::min(correction.odds, kSpelling.max_number_odds);
      }
      if (const Correction* best = form.find_best_correction())
        error_counts[best->error_type] += size * odds_to_probability(best->odds);
    }
    for (const ErrorType type : {kFormat, kTypo}) {
      rates[type] = (error_counts[type].value() + kSpelling.prior_errors) /
                    (total + kSpelling.prior_observations);
    }
  }

  [[nodiscard]] std::vector<SpellingVariant> list_variants() const {
    HashMap<std::string_view, Value> usual_values;
    for (const TextForm& form : std::span(forms_).first(usual_count_)) {
      for (const Value value : form.values) usual_values[profile_.texts[value]] = value;
    }
    std::vector<SpellingVariant> variants;
    for (const TextForm& form : forms_) {
      const Correction* best = form.find_best_correction();
      if (best == nullptr || best->odds < kSpelling.min_odds) continue;
      const TextForm& usual = forms_[best->usual_form];
      for (const Value value : form.values) {
        if (has_same_field_offsets(profile_.texts[value], profile_.texts[usual.example])) continue;
        SpellingVariant& variant =
            variants.emplace_back(value, kUnknown, std::nullopt, usual.example, best->error_type,
                                  best->odds, form.row_count, usual.row_count);
        if (!best->touches_number)
          variant.correction = unmask_numbers(usual.text, profile_.texts[value]);
        const auto found = usual_values.find(variant.correction.value_or(""));
        if (found != usual_values.end()) variant.usual_value = variant.example = found->second;
      }
    }
    return variants;
  }

  const ColumnProfile& profile_;
  Job& job_;
  std::vector<TextForm> forms_;    // those that may be usual come first, by descending row_count
  std::uint32_t usual_count_ = 0;  // the first forms, with which the others are compared
};

}  // namespace

std::vector<SpellingVariant> find_spelling_variants(const ColumnProfile& profile,
                                                    const std::vector<RuleHistograms>& rules,
                                                    Job& job) {
  if (profile.texts.empty()) return {};
  const auto entity_rule = std::ranges::find_if(rules, &RuleHistograms::defines_entities);
  const auto entities = entity_rule == rules.end() ? EncodedColumnView() : entity_rule->rule.groups;
  return SpellingChecker(profile, entities, job).run();
}

}  // namespace ree::clean
