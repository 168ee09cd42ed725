#include "discovery/selection/entities.h"

#include <algorithm>
#include <ranges>

#include "discovery/parameters.h"

namespace ree {

EntityCounter::EntityCounter(const PredicateSpace& space, const Job& job)
    : space_(space), job_(job) {
  for (AttributeId id; id < space.attributes.size(); ++id) {
    const Attribute& attribute = space.attributes[id];
    if (attribute.distinct_count >= kDiscovery.min_entity_count &&
        attribute.get_frequency(attribute.mode) <= kDiscovery.max_entity_frequency &&
        attribute.non_null_rows >= kDiscovery.min_rows_per_entity * attribute.distinct_count)
      identifiers_.push_back(id);
  }
}

std::vector<Value> EntityCounter::build_mapping(AttributeId determinant,
                                                AttributeId dependent) const {
  constexpr Value kUnset{UINT32_MAX};
  constexpr Value kInconsistent{UINT32_MAX - 1};
  const Attribute& key_attribute = space_.attributes[determinant];
  const CodeView keys = key_attribute.codes.view();
  const CodeView codes = space_.attributes[dependent].codes.view();
  const auto repeated_key_count = static_cast<std::size_t>(
      std::ranges::count_if(key_attribute.get_counts() | std::views::drop(1),
                            [](std::uint32_t rows) { return rows > 1; }));
  std::vector<Value> mapping(key_attribute.codes.limit(), kUnset);
  mapping[kNull] = kInconsistent;
  std::size_t inconsistent_count = 0;
  for (std::size_t row = 0; row < keys.size(); ++row) {
    job_.check_interrupts(row);
    Value& value = mapping[keys[row]];
    if (value == kInconsistent || value == codes[row] || codes[row] == kNull) continue;
    value = value == kUnset ? codes[row] : kInconsistent;
    if (value == kInconsistent &&
        ++inconsistent_count * kDiscovery.entities_per_inconsistency > repeated_key_count)
      return {};
  }
  std::ranges::replace_if(mapping, [&](Value value) { return value >= kInconsistent; }, kNull);
  return mapping;
}

std::span<const Value> EntityCounter::get_mapping(AttributeId determinant,
                                                  AttributeId dependent) const {
  const std::uint64_t key = pack_codes(determinant, dependent);
  if (!mappings_.contains(key)) mappings_.emplace(key, build_mapping(determinant, dependent));
  return mappings_.at(key);
}

bool EntityCounter::has_enough_dependents(AttributeId identifier) const {
  std::size_t dependent_count = 0;
  for (AttributeId id; id < space_.attributes.size(); ++id) {
    const Attribute& attribute = space_.attributes[id];
    if (id != identifier && attribute.hashes != nullptr && attribute.distinct_count >= 2 &&
        attribute.get_frequency(attribute.mode) <= kDiscovery.max_dependent_mode_frequency &&
        !get_mapping(identifier, id).empty() &&
        ++dependent_count == kDiscovery.min_dependent_attributes)
      return true;
  }
  return false;
}

std::optional<EntityCounts> EntityCounter::count_by_identifier(AttributeId identifier,
                                                               const RuleInstance& instance) const {
  const Consequence& consequence = space_.get_consequence(instance);
  const std::span<const Value> targets = get_mapping(identifier, *consequence.attribute);
  if (targets.empty()) return std::nullopt;
  std::vector<std::span<const Value>> atom_values;
  for (std::size_t i = 0; i < instance.values.size(); ++i) {
    atom_values.push_back(
        get_mapping(identifier, *space_.get_atom(instance.precondition, i).attribute));
    if (atom_values.back().empty()) return std::nullopt;
  }
  if (!has_enough_dependents(identifier)) return std::nullopt;

  EntityCounts counts;
  HashMap<std::pair<std::uint64_t, std::uint32_t>, std::uint64_t> frequencies;  // by group, value
  HashMap<std::uint64_t, std::uint64_t> max_frequencies;                        // by group
  for (std::size_t entity = 1; entity < targets.size(); ++entity) {
    job_.check_interrupts(entity);
    bool matches = targets[entity] != kNull;
    std::uint64_t group = 0;
    for (std::size_t i = 0; matches && i < atom_values.size(); ++i) {
      const Value value = atom_values[i][entity];
      matches = value != kNull && (instance.values[i] == kNull || instance.values[i] == value);
      group = mix_bits(group + value);
    }
    if (!matches) continue;
    ++counts.entity_count;
    counts.row_count += space_.attributes[identifier].get_counts()[entity];
    if (consequence.kind == Consequence::Kind::kEqualsConstant) {
      if (targets[entity] != instance.value) ++counts.exception_count;
      continue;
    }
    std::uint64_t& max_frequency = max_frequencies[group];
    const std::uint64_t frequency = ++frequencies[{group, targets[entity]}];
    if (frequency <= max_frequency) ++counts.exception_count;
    max_frequency = std::max(max_frequency, frequency);
  }
  counts.group_count = max_frequencies.size();
  counts.consequence_is_identifier = !get_mapping(*consequence.attribute, identifier).empty();
  return counts;
}

std::vector<EntityCounts> EntityCounter::count_entities(const RuleInstance& instance,
                                                        std::uint64_t row_count) const {
  const Template& t = instance.precondition;
  const Consequence& consequence = space_.get_consequence(instance);
  if (identifiers_.empty() || !space_.has_condition(t) || !space_.is_groupable(t) ||
      (consequence.kind != Consequence::Kind::kEqualsConstant &&
       consequence.kind != Consequence::Kind::kAgree))
    return {};
  for (std::size_t i = 0; i < t.atoms.size(); ++i) {
    if (!get_mapping(*space_.get_atom(t, i).attribute, *consequence.attribute).empty()) return {};
  }
  std::vector<EntityCounts> result;
  for (const AttributeId identifier : identifiers_) {
    const Attribute& attribute = space_.attributes[identifier];
    if (row_count * attribute.distinct_count >=
        kDiscovery.sufficient_entity_count * attribute.non_null_rows)
      continue;
    const std::optional<EntityCounts> counts = count_by_identifier(identifier, instance);
    if (counts && static_cast<double>(counts->row_count) >=
                      kDiscovery.min_entity_row_coverage * static_cast<double>(row_count))
      result.push_back(*counts);
  }
  return result;
}

}  // namespace ree
