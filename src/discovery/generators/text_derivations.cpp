// Generates the rules that one text is made of others. It finds the values of other columns inside
// a text in a few seed rows, and tests each way to describe their position on further rows:
//   full_name = first_name || ' ' || last_name      area = left(code, 3)      strpos(url, slug) > 0
#include <algorithm>
#include <cctype>
#include <ranges>

#include "discovery/generators/derivation.h"
#include "discovery/scoring/parameters.h"
#include "ree/common/hash.h"

namespace ree::generators {
namespace {

constexpr std::size_t kSeedRowCount = 4;

using OptionalText = std::optional<std::string>;

// A text for each of the first rows of the sample, with the SQL that computes it.
struct TextOperand {
  const Feature* feature;
  Expression expression;
  std::vector<OptionalText> texts;
};

Expression call_function(const char* name, std::vector<Expression> arguments) {
  return {ast::Function{name}, std::move(arguments)};
}

Expression make_integer(std::size_t number) {
  return make_unquoted_constant(std::to_string(number));
}

template <class Convert>
TextOperand convert_operand(TextOperand operand, Expression expression, Convert convert) {
  operand.expression = std::move(expression);
  for (OptionalText& text : operand.texts) text = text.transform(convert);
  return operand;
}

std::string get_field(const std::string& text, char separator, std::size_t index) {
  auto fields = text | std::views::split(separator) | std::views::drop(index);
  return fields.empty() ? std::string() : std::string(std::from_range, fields.front());
}

class TextDerivationSearch {
 public:
  explicit TextDerivationSearch(RuleSelection& selection)
      : selection_(selection),
        row_count_(std::min(selection.table.row_count(), kGenerators.screening_row_count)) {
    const Database& db = selection.problem.db;
    for (const Feature& feature : selection.table.features()) {
      selection.job.check_interrupts();
      if (!feature.is_column() || feature.distinct_count < 2) continue;
      const bool is_text = db.column(feature.ref).type == TypeClass::kText;
      if (!is_text && !feature.has_integer_type()) continue;
      TextOperand operand{
          &feature,
          is_text ? feature.column_expression : Expression{ast::Cast{"text"}, {feature.expression}},
          {}};
      for (const Value code : feature.codes | std::views::take(row_count_)) {
        operand.texts.push_back(code == kNull ? OptionalText()
                                              : db.values->text(feature.ref, code));
        // Prose contains other values by accident.
        if (operand.texts.back() &&
            operand.texts.back()->size() > kGenerators.max_derived_text_length)
          operand.texts.back().reset();
      }
      parts_.push_back(operand);
      if (is_text) {
        parts_.push_back(convert_operand(
            operand, call_function("lower", {feature.column_expression}), [](std::string text) {
              for (char& c : text)
                c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
              return text;
            }));
        if (parts_.back().texts == operand.texts) parts_.pop_back();
      }
      // The digits of a quantity or of a serial number mean nothing.
      if (is_text || (feature.role == Role::kIdentifier && !feature.is_serial_number()))
        wholes_.push_back(std::move(operand));
    }
  }

  void generate() {
    for (const TextOperand& whole : wholes_) {
      selection_.job.check_interrupts();
      std::vector<std::size_t> seed_rows;
      for (std::size_t row = 0; row < row_count_ && seed_rows.size() < kSeedRowCount; ++row) {
        if (whole.texts[row] && whole.texts[row]->size() > 1) seed_rows.push_back(row);
      }
      std::vector<const TextOperand*> parts;
      for (const TextOperand& part : parts_) {
        if (part.feature != whole.feature &&
            (whole.feature->is_in_source() || part.feature->is_in_source()) &&
            is_contained(part, whole) && !is_alias(part, whole)) {
          parts.push_back(&part);
        }
      }
      std::optional<Derivation> best;
      for (const std::size_t row : seed_rows) try_concatenation(whole, parts, row, best);
      if (best) offer_derivation(selection_, *std::move(best));
      for (const TextOperand* part : parts) generate_extraction(whole, *part);
    }
  }

 private:
  // Whether the two are repeated names of the same things, such as 17 and 'Zone 17'. The lattice
  // search reports those as dependencies, which ree_repair can apply in both directions.
  [[nodiscard]] bool is_alias(const TextOperand& part, const TextOperand& whole) const {
    if (2 * whole.feature->distinct_count > selection_.problem.row_count) return false;
    // Unlike the number of distinct values, this changes little with noise.
    const auto count_equal_pairs = [](const TextOperand& operand) {
      HashMap<Value, double> counts;
      double pair_count = 0;
      for (const Value code : operand.feature->codes)
        pair_count += code == kNull ? 0 : counts[code]++;
      return pair_count;
    };
    return count_equal_pairs(whole) >=
           (1 - kGenerators.equivalence_slack) * count_equal_pairs(part);
  }

  [[nodiscard]] bool is_contained(const TextOperand& part, const TextOperand& whole) const {
    double count = 0;
    double missing_count = 0;
    for (std::size_t row = 0; row < row_count_; ++row) {
      if (!part.texts[row] || !whole.texts[row]) continue;
      ++count;
      missing_count +=
          part.texts[row]->empty() || !whole.texts[row]->contains(*part.texts[row]) ? 1 : 0;
      if (missing_count > 2 + (1 - selection_.problem.options.min_confidence) * count) return false;
    }
    return 2 * missing_count < count;
  }

  // Reads the text of `seed_row` as parts with literals between them, the longest part first.
  void try_concatenation(const TextOperand& whole, const std::vector<const TextOperand*>& parts,
                         std::size_t seed_row, std::optional<Derivation>& best) {
    if (!whole.feature->is_in_source() || whole.feature->has_integer_type()) return;
    std::vector<TextOperand> pieces;
    FeatureSet sources;
    std::string literal;
    const auto flush_literal = [&] {
      if (!literal.empty())
        pieces.push_back({nullptr, make_string_constant(literal), {row_count_, literal}});
      literal.clear();
    };
    for (std::string_view rest = *whole.texts[seed_row]; !rest.empty();) {
      const TextOperand* longest = nullptr;
      std::size_t length = 0;
      for (const TextOperand* part : parts) {
        const OptionalText& text = part->texts[seed_row];
        if (!text || text->size() <= length || !rest.starts_with(*text) ||
            std::ranges::contains(sources, part->feature->id))
          continue;
        longest = part;
        length = text->size();
      }
      if (longest == nullptr) {
        literal += rest.front();
        rest.remove_prefix(1);
        continue;
      }
      const std::size_t zero_count = longest->feature->has_integer_type()
                                         ? literal.size() - (literal.find_last_not_of('0') + 1)
                                         : 0;
      literal.resize(literal.size() - zero_count);
      flush_literal();
      const std::size_t width = length + zero_count;
      pieces.push_back(
          zero_count == 0
              ? *longest
              : convert_operand(*longest,
                                call_function("lpad", {longest->expression, make_integer(width),
                                                       make_string_constant("0")}),
                                [&](const std::string& text) {
                                  return std::string(width - std::min(width, text.size()), '0') +
                                         text.substr(0, width);
                                }));
      sources = unite(sources, longest->feature->columns);
      rest.remove_prefix(length);
    }
    flush_literal();
    // The lattice search reports two equal columns.
    if (sources.empty() || (pieces.size() == 1 && pieces[0].expression.is<ast::Column>())) return;

    Expression concatenation = pieces[0].expression;
    for (const TextOperand& piece : pieces | std::views::drop(1))
      concatenation = make_infix(concatenation, "||", piece.expression);
    Derivation derivation{whole.feature, sources,
                          make_comparison(whole.expression, Op::kEq, concatenation)};
    derivation.test(selection_, row_count_,
                    [&](std::size_t target_row, std::size_t source_row) -> std::optional<bool> {
                      std::string text;
                      for (const TextOperand& piece : pieces) {
                        if (!piece.texts[source_row]) return std::nullopt;
                        text += *piece.texts[source_row];
                      }
                      return whole.texts[target_row].transform(
                          [&](const std::string& expected) { return expected == text; });
                    });
    keep_better_derivation(selection_, best, std::move(derivation));
  }

  // The functions of `whole` that give `part` in `row`.
  [[nodiscard]] static std::vector<TextOperand> list_extractions(const TextOperand& whole,
                                                                 const std::string& part,
                                                                 std::size_t row) {
    const std::string& text = *whole.texts[row];
    const std::size_t start = text.find(part);
    const std::size_t length = part.size();
    std::vector<TextOperand> extractions;
    const auto add = [&](const char* name, std::vector<Expression> arguments, auto extract) {
      arguments.insert(arguments.begin(), whole.expression);
      extractions.push_back(
          convert_operand(whole, call_function(name, std::move(arguments)), extract));
    };
    if (start == 0) {
      add("left", {make_integer(length)},
          [&](const std::string& t) { return t.substr(0, length); });
    } else {
      add("right", {make_integer(length)},
          [&](const std::string& t) { return t.substr(t.size() - std::min(t.size(), length)); });
      add("substr", {make_integer(start + 1), make_integer(length)},
          [&](const std::string& t) { return t.substr(std::min(t.size(), start), length); });
    }
    const char separator = start > 0 ? text[start - 1] : text[length];
    if (separator == ' ' || std::ispunct(static_cast<unsigned char>(separator)) != 0) {
      const std::size_t index = std::ranges::count(text.substr(0, start), separator);
      add("split_part", {make_string_constant({separator}), make_integer(index + 1)},
          [&](const std::string& t) { return get_field(t, separator, index); });
    }
    return extractions;
  }

  void generate_extraction(const TextOperand& whole, const TextOperand& part) {
    if (selection_.is_related(unite(whole.feature->columns, part.feature->columns))) return;
    const auto compare = [&](const TextOperand& other, auto test) {
      return [&, test](std::size_t target_row, std::size_t source_row) -> std::optional<bool> {
        if (!part.texts[target_row] || !other.texts[source_row]) return std::nullopt;
        return test(*other.texts[source_row], *part.texts[target_row]);
      };
    };
    std::optional<Derivation> best;
    std::size_t seed_count = 0;
    std::size_t equal_count = 0;
    for (std::size_t row = 0; row < row_count_ && seed_count < kSeedRowCount; ++row) {
      if (!whole.texts[row] || !part.texts[row] || !whole.texts[row]->contains(*part.texts[row]))
        continue;
      ++seed_count;
      if (whole.texts[row] == part.texts[row]) {
        ++equal_count;
        continue;
      }
      for (const TextOperand& extraction : list_extractions(whole, *part.texts[row], row)) {
        Derivation derivation{
            part.feature, whole.feature->columns,
            part.feature->is_in_source()
                ? make_comparison(part.expression, Op::kEq, extraction.expression)
                : make_comparison(extraction.expression, Op::kEq, part.expression)};
        derivation.test(selection_, row_count_, compare(extraction, std::equal_to()));
        keep_better_derivation(selection_, best, std::move(derivation));
      }
    }
    if (!best && 2 * equal_count < seed_count && whole.feature->is_in_source()) {
      Derivation derivation{
          part.feature, whole.feature->columns,
          make_comparison(call_function("strpos", {whole.expression, part.expression}), Op::kGt,
                          make_integer(0)),
          false};
      derivation.test(selection_, row_count_,
                      compare(whole, [](const std::string& text, const std::string& piece) {
                        return text.contains(piece);
                      }));
      keep_better_derivation(selection_, best, std::move(derivation));
    }
    if (best) offer_derivation(selection_, *std::move(best));
  }

  RuleSelection& selection_;
  std::size_t row_count_;
  std::vector<TextOperand> wholes_;
  std::vector<TextOperand> parts_;
};

}  // namespace

void generate_text_derivations(RuleSelection& selection) {
  TextDerivationSearch(selection).generate();
}

}  // namespace ree::generators
