#include "ree/discovery/column_constraints.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <map>
#include <ranges>
#include <vector>

#include "discovery/scoring/parameters.h"

namespace ree {
namespace {

using generators::kGenerators;

// A run of digits, capitals or lower-case letters, or of one other character.
struct FormatToken {
  std::size_t min_length = 0;
  std::size_t max_length = 0;
};

// Sets `symbols` to one character for each run: 0, A, a, or the character itself. Both results are
// empty for text with other than printable ASCII characters.
void tokenize_format(std::string_view text, std::string& symbols,
                     std::vector<FormatToken>& tokens) {
  symbols.clear();
  tokens.clear();
  if (std::ranges::any_of(text, [](unsigned char c) { return c < ' ' || c > '~'; })) return;
  for (const char c : text) {
    const char symbol = c >= '0' && c <= '9'   ? '0'
                        : c >= 'A' && c <= 'Z' ? 'A'
                        : c >= 'a' && c <= 'z' ? 'a'
                                               : c;
    if (symbols.empty() || symbols.back() != symbol) {
      symbols.push_back(symbol);
      tokens.emplace_back();
    }
    tokens.back().min_length = ++tokens.back().max_length;
  }
}

std::string format_symbol_pattern(char symbol) {
  if (symbol == '0') return "[0-9]";
  if (symbol == 'A') return "[A-Z]";
  if (symbol == 'a') return "[a-z]";
  return std::string_view(R"(\^$.|?*+()[]{})").contains(symbol) ? std::string{'\\', symbol}
                                                                : std::string{symbol};
}

}  // namespace

double infer_upper_bound(std::span<const double> numbers) {
  const auto get_quantile = [&](double share) {
    return numbers[static_cast<std::size_t>(share * static_cast<double>(numbers.size() - 1))];
  };
  const double extreme = get_quantile(1 - kGenerators.max_unseen_rate);
  const bool is_limit =
      extreme == get_quantile(1 - kGenerators.min_condition_share) && extreme == numbers.back();
  if (is_limit) return extreme;
  if (extreme <= 0) return 0;
  for (const double limit : {1.0, 100.0}) {  // a fraction or a percentage
    if (numbers.back() <= limit && extreme > limit / 2 && numbers.front() >= 0) return limit;
  }
  const double bound = extreme + kGenerators.tail_extension * (extreme - get_quantile(0.5));
  const double step = std::pow(10, std::floor(std::log10(bound)));
  return std::ceil(bound / step) * step;
}

std::optional<TextFormat> infer_format(std::span<const std::string_view> texts,
                                       bool fixes_lengths) {
  struct Skeleton {
    double count = 0;
    std::vector<FormatToken> tokens;
  };
  const auto value_count = static_cast<double>(texts.size());
  std::map<std::string, Skeleton> skeletons;
  std::string symbols;
  std::vector<FormatToken> tokens;
  for (const std::string_view text : texts) {
    tokenize_format(text, symbols, tokens);
    Skeleton& skeleton = skeletons.try_emplace(symbols, 0, tokens).first->second;
    ++skeleton.count;
    for (auto [known, token] : std::views::zip(skeleton.tokens, tokens)) {
      known = {std::min(known.min_length, token.min_length),
               std::max(known.max_length, token.max_length)};
    }
    // Each further skeleton is an exception.
    if (static_cast<double>(skeletons.size() - 1) > kGenerators.noise_rate * value_count)
      return std::nullopt;
  }
  if (skeletons.empty()) return std::nullopt;
  const auto& [best_symbols, best] = *std::ranges::max_element(
      skeletons, {}, [](const auto& entry) { return entry.second.count; });
  std::string pattern;
  bool is_specific = false;
  for (const auto& [symbol, token] : std::views::zip(best_symbols, best.tokens)) {
    const std::string run = format_symbol_pattern(symbol);
    const bool is_fixed = (fixes_lengths || run.size() <= 2) &&
                          token.min_length == token.max_length &&
                          token.max_length <= kGenerators.max_derived_text_length;
    pattern += run + (!is_fixed               ? "+"
                      : token.max_length == 1 ? ""
                                              : std::format("{{{}}}", token.max_length));
    is_specific |= symbol == '0' || (is_fixed && token.max_length > 1);
  }
  if (!is_specific || value_count - best.count > kGenerators.noise_rate * value_count)
    return std::nullopt;
  return TextFormat{"^" + pattern + "$", value_count - best.count};
}

}  // namespace ree
