#include "ree/matching/inputs.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "matching/parallel.h"

namespace ree::match {

void sort_links(Links& links, Job& job) {
  if (!std::ranges::is_sorted(links)) {
    std::uint32_t right_bits = 0;
    for (const Link link : links) right_bits |= link.right;
    radix_sort(std::span(links), job, [shift = std::bit_width(right_bits)](Link link) {
      return std::uint64_t{link.left} << shift | link.right;
    });
  }
  links.erase(std::unique(links.begin(), links.end()), links.end());
}

Inputs Inputs::from_tuples(const std::vector<Tuple>& tuples) {
  Inputs inputs;
  if (!tuples.empty()) inputs.texts.assign(tuples[0].size(), {""});
  for (const Tuple& tuple : tuples) {
    for (std::size_t field = 0; field < inputs.width(); ++field) {
      const auto& text = tuple.at(field);
      inputs.cells.emplace_back(text ? inputs.texts[field].size() : 0);
      if (text) inputs.texts[field].push_back(*text);
    }
  }
  return inputs;
}

Inputs Inputs::slice(std::size_t first, std::size_t count) const {
  std::vector<Tuple> tuples;
  for (std::size_t i = first; i < std::min(size(), first + count); ++i) tuples.push_back(tuple(i));
  return from_tuples(tuples);
}

Tuple Inputs::tuple(std::size_t input) const {
  Tuple fields(width());
  for (std::size_t field = 0; field < width(); ++field) {
    if (cell(input, field) != kNull) fields[field] = texts[field][cell(input, field)];
  }
  return fields;
}

std::string join_fields(const Tuple& tuple) {
  std::string text;
  const char* separator = "";
  for (const auto& field : tuple) {
    if (field) text.append(std::exchange(separator, " ")).append(*field);
  }
  return text;
}

std::vector<std::uint32_t> DistinctInputs::row_counts() const {
  std::vector<std::uint32_t> counts(inputs.size());
  for (const Value code : codes) {
    if (code != kNull) ++counts[code - 1];
  }
  return counts;
}

DistinctInputs get_distinct_inputs(const Database& db, const std::vector<ColumnRef>& columns,
                                   Job& job) {
  const std::size_t rows = db.tables[columns.at(0).table].rows;
  DistinctInputs result{.inputs = {}, .codes = Codes(rows)};
  std::vector<const Column*> sources;
  for (const ColumnRef ref : columns) {
    const Column& column = *sources.emplace_back(&db.column(ref));
    auto& texts = result.inputs.texts.emplace_back(column.value_limit());
    for (Value value{1}; value < texts.size(); ++value) {
      job.check_interrupts(value * 64UL);
      if (column.counts[value] > 0) texts[value] = db.values->model_text(ref, value);
    }
  }

  const auto get_rank_key = [](const Column& column, Value value) {
    return std::pair(column.hashes[value], +value);
  };
  const Column& first_column = *sources[0];
  std::vector<Value> values(first_column.value_limit());
  std::iota(values.begin(), values.end(), kNull);
  sort_by_prefix(
      std::span(values), job, [&](Value value) { return first_column.hashes[value] >> 32U; },
      [&](Value a, Value b) {
        return get_rank_key(first_column, a) < get_rank_key(first_column, b);
      });
  std::vector<std::uint32_t> ranks(values.size());
  for (std::uint32_t rank = 0; rank < values.size(); ++rank) ranks[values[rank]] = rank;
  const auto compare = [&](std::uint32_t a, std::uint32_t b) {
    for (const Column* column : sources) {
      const Value x = column->codes[a];
      const Value y = column->codes[b];
      if (x != y) return get_rank_key(*column, x) <=> get_rank_key(*column, y);
    }
    return std::strong_ordering::equal;
  };
  if (sources.size() == 1) {
    std::vector<Value> input_codes(values.size());
    for (const Value value : values) {
      if (value == kNull || first_column.counts[value] == 0) continue;
      result.inputs.cells.push_back(value);
      input_codes[value] = Value(result.inputs.cells.size());
    }
    for_each_checked(rows, job, [&](std::size_t row) {
      result.codes[row] = input_codes[first_column.codes[row]];
    });
    return result;
  }
  // The key of a row is the rank of its first field, and the high bits of its second field's hash.
  std::vector<std::pair<std::uint64_t, std::uint32_t>> order;
  order.reserve(rows);
  for_each_checked(rows, job, [&](std::size_t row) {
    const auto has_value = [row](const Column* column) { return column->codes[row] != kNull; };
    if (std::ranges::none_of(sources, has_value)) return;
    constexpr unsigned kHashBits = 16;
    order.emplace_back(std::uint64_t{ranks[first_column.codes[row]]} << kHashBits |
                           sources[1]->hashes[sources[1]->codes[row]] >> (64 - kHashBits),
                       row);
  });
  sort_by_prefix(
      std::span(order), job, [](const auto& entry) { return entry.first; },
      [&](const auto& a, const auto& b) { return std::is_lt(compare(a.second, b.second)); });

  std::vector<std::uint32_t> first_rows;
  for_each_checked(order.size(), job, [&](std::size_t i) {
    const auto [key, row] = order[i];
    if (i == 0 || order[i - 1].first != key || std::is_neq(compare(order[i - 1].second, row)))
      first_rows.push_back(row);
    result.codes[row] = Value(first_rows.size());
  });
  constexpr std::size_t kCellChunkSize = 1024;
  result.inputs.cells.resize(first_rows.size() * sources.size());
  parallel_for_chunks(first_rows.size(), kCellChunkSize, job,
                      [&](std::size_t begin, std::size_t end) {
                        job.check_interrupts();
                        for (std::size_t field = 0; field < sources.size(); ++field) {
                          const CodeView codes = sources[field]->codes.view();
                          for (std::size_t i = begin; i < end; ++i)
                            result.inputs.cells[i * sources.size() + field] = codes[first_rows[i]];
                        }
                      });
  return result;
}

}  // namespace ree::match
