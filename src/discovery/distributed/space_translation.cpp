#include "discovery/distributed/space_translation.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <utility>

namespace ree {
namespace {

std::uint64_t combine_keys(std::initializer_list<std::uint64_t> parts) {
  std::uint64_t key = 0;
  for (const std::uint64_t part : parts) key = mix_bits(key + 1) ^ part;
  return mix_bits(key);
}

class ShapeKeyBuilder {
 public:
  ShapeKeyBuilder(const Database& db, const PredicateSpace& space, const Shape& shape)
      : db_(db), space_(space), shape_(shape) {
    // A joined role is identified by its join path, since the lookups may differ.
    for (const Role& role : shape.roles) {
      std::uint64_t key = combine_keys({role.table, role.join.empty() ? role_keys_.size() : 0});
      for (const Predicate& join : role.join)
        key = combine_keys({key, get_term_key(join.left), get_column_key(join.right)});
      role_keys_.push_back(key);
    }
  }

  [[nodiscard]] ShapeKeys build_keys() const {
    ShapeKeys keys;
    keys.key =
        combine_keys({std::to_underlying(shape_.kind), shape_.roles.size() - shape_.joined.count(),
                      shape_.kind == Shape::Kind::kJoin ? role_keys_[1] : 0});
    for (const Atom& atom : shape_.atoms) {
      const Predicate& first = atom.predicates[0];
      std::uint64_t key =
          combine_keys({std::to_underlying(atom.kind), atom.link,
                        atom.constant == kNull ? 0 : get_column(first.left).hashes[atom.constant]});
      for (const Predicate& predicate : atom.predicates)
        key = combine_keys({key, get_predicate_key(predicate)});
      keys.atoms.push_back({key, atom.values, get_hashes(atom.values, atom.attribute, first)});
    }
    for (const Consequence& consequence : shape_.consequences) {
      keys.consequences.push_back(
          {get_predicate_key(consequence.predicate), consequence.values,
           get_hashes(consequence.values, consequence.attribute, consequence.predicate)});
    }
    return keys;
  }

 private:
  [[nodiscard]] const Column& get_column(Term term) const {
    return db_.column({shape_.roles[term.var].table, term.column});
  }
  [[nodiscard]] std::uint64_t get_column_key(Term term) const {
    return std::hash<std::string>()(get_column(term).name);
  }
  [[nodiscard]] std::uint64_t get_term_key(Term term) const {
    return combine_keys({role_keys_.at(term.var), get_column_key(term)});
  }

  [[nodiscard]] std::uint64_t get_predicate_key(const Predicate& predicate) const {
    if (predicate.form != Predicate::Form::kModel) {
      return combine_keys({std::to_underlying(predicate.form), std::to_underlying(predicate.op),
                           get_term_key(predicate.left), get_term_key(predicate.right)});
    }
    const Matcher& matcher = db_.matchers[predicate.matcher];
    std::uint64_t key =
        combine_keys({std::hash<std::string>()(matcher.model_name),
                      std::bit_cast<std::uint64_t>(matcher.threshold.value_or(-1)),
                      role_keys_[predicate.left.var], role_keys_[predicate.right.var]});
    for (const auto* side : {&matcher.left_columns, &matcher.right_columns}) {
      for (const ColumnRef ref : *side)
        key = combine_keys({key, ref.table, std::hash<std::string>()(db_.column(ref).name)});
    }
    return key;
  }

  [[nodiscard]] std::vector<std::uint64_t> get_hashes(const std::vector<Value>& values,
                                                      std::optional<AttributeId> attribute,
                                                      const Predicate& predicate) const {
    std::vector<std::uint64_t> hashes;
    hashes.reserve(values.size());
    for (const Value value : values) {
      hashes.push_back(attribute ? space_.attributes[*attribute].get_hash(value)
                                 : get_column(predicate.left).hashes[value]);
    }
    return hashes;
  }

  const Database& db_;
  const PredicateSpace& space_;
  const Shape& shape_;
  std::vector<std::uint64_t> role_keys_;
};

using KeyMatches = std::vector<std::optional<std::size_t>>;

// Returns, for each item of `source`, the index of the item of `target` with its key, unless that
// key is missing or occurs twice in either list.
template <class Item, class GetKey>
KeyMatches match_keys(const std::vector<Item>& source, const std::vector<Item>& target,
                      GetKey get_key) {
  struct Occurrences {
    std::size_t source_count = 0;
    std::size_t target_count = 0;
    std::size_t target_index = 0;
  };
  HashMap<std::uint64_t, Occurrences> by_key;
  for (const Item& item : source) ++by_key[std::invoke(get_key, item)].source_count;
  for (std::size_t i = 0; i < target.size(); ++i) {
    Occurrences& occurrences = by_key[std::invoke(get_key, target[i])];
    ++occurrences.target_count;
    occurrences.target_index = i;
  }
  KeyMatches matches(source.size());
  for (std::size_t i = 0; i < source.size(); ++i) {
    const Occurrences& occurrences = by_key[std::invoke(get_key, source[i])];
    if (occurrences.source_count == 1 && occurrences.target_count == 1)
      matches[i] = occurrences.target_index;
  }
  return matches;
}

}  // namespace

SpaceKeys compute_space_keys(const Database& db, const PredicateSpace& space) {
  SpaceKeys keys;
  for (const Shape& shape : space.shapes)
    keys.push_back(ShapeKeyBuilder(db, space, shape).build_keys());
  return keys;
}

void write_space_keys(BinaryWriter& writer, const SpaceKeys& keys) {
  writer.write_varint(keys.size());
  for (const ShapeKeys& shape : keys) {
    writer.write_fixed(shape.key);
    for (const auto* predicates : {&shape.atoms, &shape.consequences}) {
      writer.write_varint(predicates->size());
      for (const PredicateKey& predicate : *predicates) {
        writer.write_fixed(predicate.key);
        writer.write_varint(predicate.values.size());
        for (const Value value : predicate.values) writer.write_varint(value);
        for (const std::uint64_t hash : predicate.hashes) writer.write_fixed(hash);
      }
    }
  }
}

SpaceKeys read_space_keys(BinaryReader& reader) {
  SpaceKeys keys;
  for (std::size_t shape_count = reader.read_length(); shape_count > 0; --shape_count) {
    ShapeKeys& shape = keys.emplace_back();
    shape.key = reader.read_fixed<std::uint64_t>();
    for (auto* predicates : {&shape.atoms, &shape.consequences}) {
      for (std::size_t count = reader.read_length(); count > 0; --count) {
        PredicateKey& predicate = predicates->emplace_back();
        predicate.key = reader.read_fixed<std::uint64_t>();
        predicate.values.resize(reader.read_length());
        predicate.hashes.resize(predicate.values.size());
        for (Value& value : predicate.values) value = Value(reader.read_varint(UINT32_MAX));
        for (std::uint64_t& hash : predicate.hashes) hash = reader.read_fixed<std::uint64_t>();
      }
    }
  }
  return keys;
}

PredicateSpace make_skeleton_space(const SpaceKeys& keys) {
  PredicateSpace space;
  for (const ShapeKeys& shape_keys : keys) {
    Shape& shape = space.shapes.emplace_back();
    for (const PredicateKey& atom : shape_keys.atoms)
      shape.atoms.push_back({.values = atom.values});
    for (const PredicateKey& consequence : shape_keys.consequences)
      shape.consequences.push_back({.values = consequence.values});
  }
  return space;
}

SpaceTranslation::SpaceTranslation(const SpaceKeys& source, const SpaceKeys& target)
    : shapes_(source.size()) {
  const KeyMatches matches = match_keys(source, target, &ShapeKeys::key);
  for (std::size_t i = 0; i < source.size(); ++i) {
    const std::optional<std::size_t> index = matches[i];
    if (!index) continue;
    shapes_[i] = {ShapeId(*index), match_predicates(source[i].atoms, target[*index].atoms),
                  match_predicates(source[i].consequences, target[*index].consequences)};
  }
}

SpaceTranslation::PredicateMatches SpaceTranslation::match_predicates(
    const std::vector<PredicateKey>& source, const std::vector<PredicateKey>& target) {
  PredicateMatches result(source.size());
  const KeyMatches matches = match_keys(source, target, &PredicateKey::key);
  for (std::size_t i = 0; i < source.size(); ++i) {
    const std::optional<std::size_t> index = matches[i];
    if (!index || source[i].values.empty() != target[*index].values.empty()) continue;
    const KeyMatches values = match_keys(source[i].hashes, target[*index].hashes, std::identity());
    if (std::ranges::contains(values, std::optional<std::size_t>())) continue;
    PredicateMatch match{*index};
    for (std::size_t v = 0; v < values.size(); ++v)
      match.values[source[i].values[v]] = target[*index].values[values[v].value()];
    result[i] = std::move(match);
  }
  return result;
}

std::optional<Template> SpaceTranslation::translate_template(const Template& t) const {
  const std::optional<ShapeMatch>& shape = shapes_[t.shape];
  if (!shape) return std::nullopt;
  Template result{shape->shape, {}};
  for (const AtomId id : t.atoms) {
    const std::optional<PredicateMatch>& atom = shape->atoms[id];
    if (!atom) return std::nullopt;
    result.atoms.insert(std::ranges::lower_bound(result.atoms, AtomId(atom->index)),
                        AtomId(atom->index));
  }
  return result;
}

std::optional<ConsequenceId> SpaceTranslation::translate_consequence(ShapeId shape,
                                                                     ConsequenceId id) const {
  const std::optional<ShapeMatch>& match = shapes_[shape];
  if (!match) return std::nullopt;
  return match->consequences[id].transform(
      [](const PredicateMatch& consequence) { return ConsequenceId(consequence.index); });
}

std::optional<RuleInstance> SpaceTranslation::translate_instance(
    const RuleInstance& instance) const {
  const Template& source = instance.precondition;
  const std::optional<Template> t = translate_template(source);
  const std::optional<ConsequenceId> id = translate_consequence(source.shape, instance.consequence);
  if (!t || !id) return std::nullopt;
  const ShapeMatch& shape = shapes_[source.shape].value();
  RuleInstance result{*t, Constants(t->atoms.size()), *id,
                      shape.consequences[instance.consequence].value().values.at(instance.value)};
  for (std::size_t i = 0; i < source.atoms.size(); ++i) {
    const PredicateMatch& atom = shape.atoms[source.atoms[i]].value();
    const auto position = std::ranges::find(t->atoms, AtomId(atom.index)) - t->atoms.begin();
    result.values[static_cast<std::size_t>(position)] = atom.values.at(instance.values[i]);
  }
  return result;
}

}  // namespace ree
