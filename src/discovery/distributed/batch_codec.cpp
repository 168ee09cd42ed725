#include "discovery/distributed/batch_codec.h"

#include <algorithm>

#include "ree/discovery/distributed/prminer.h"

namespace ree {
namespace {

std::size_t read_index(BinaryReader& reader, std::size_t size) {
  const std::uint64_t index = reader.read_varint();
  reader.require(index < size);
  return index;
}

void write_template(BinaryWriter& writer, const Template& t) {
  writer.write_varint(t.shape);
  writer.write_varint(t.atoms.size());
  for (const AtomId id : t.atoms) writer.write_varint(id);
}

Template read_template(BinaryReader& reader, const PredicateSpace& space) {
  Template t{ShapeId(read_index(reader, space.shapes.size())), {}};
  t.atoms.resize(reader.read_varint(kMaxAtoms));
  for (AtomId& id : t.atoms) id = AtomId(read_index(reader, space.shapes[t.shape].atoms.size()));
  return t;
}

void write_instance(BinaryWriter& writer, const RuleInstance& instance) {
  write_template(writer, instance.precondition);
  for (const Value value : instance.values) writer.write_varint(value);
  writer.write_varint(instance.consequence);
  writer.write_varint(instance.value);
}

RuleInstance read_instance(BinaryReader& reader, const PredicateSpace& space) {
  const auto read_value = [&](const std::vector<Value>& admissible) {
    const Value value(reader.read_varint(UINT32_MAX));
    reader.require(admissible.empty() ? value == kNull
                                      : std::ranges::binary_search(admissible, value));
    return value;
  };
  RuleInstance instance{read_template(reader, space), {}, {}, {}};
  for (const Atom& atom : space.get_atoms(instance.precondition))
    instance.values.push_back(read_value(atom.values));
  const Shape& shape = space.shapes[instance.precondition.shape];
  instance.consequence = ConsequenceId(read_index(reader, shape.consequences.size()));
  instance.value = read_value(shape.consequences[instance.consequence].values);
  return instance;
}

}  // namespace

BinaryReader make_message_reader(std::string_view bytes) {
  return {bytes,
          Error(Error::Kind::kInvalidData, "malformed message between coordinator and worker", "",
                "Install the same version of ree on all the servers.")};
}

void write_set(BinaryWriter& writer, const ConsequenceSet& set) {
  writer.write_varint(set.count());
  for_each_member(set, [&](ConsequenceId id) { writer.write_varint(id); });
}

ConsequenceSet read_set(BinaryReader& reader, const Shape& shape) {
  ConsequenceSet set(shape.consequences.size());
  for (std::size_t count = reader.read_length(); count > 0; --count)
    set.set(read_index(reader, set.size()));
  return set;
}

void write_batch(BinaryWriter& writer, std::span<const Candidate* const> batch,
                 const AcceptedRuleIndex& accepted_rules) {
  writer.write_varint(accepted_rules.get_instances().size());
  for (const RuleInstance& instance : accepted_rules.get_instances())
    write_instance(writer, instance);
  writer.write_varint(batch.size());
  for (const Candidate* candidate : batch) {
    write_template(writer, candidate->precondition);
    write_set(writer, candidate->consequences);
    writer.write_varint(candidate->report_all ? 1 : 0);
    for_each_member(candidate->consequences, [&](ConsequenceId id) {
      writer.write_varint(candidate->required_rows.empty() ? 0 : candidate->required_rows[id]);
    });
  }
}

std::vector<Candidate> read_batch(BinaryReader& reader, const PredicateSpace& space,
                                  std::vector<RuleInstance>& accepted_rules) {
  for (std::size_t count = reader.read_length(); count > 0; --count)
    accepted_rules.push_back(read_instance(reader, space));
  std::vector<Candidate> batch;
  for (std::size_t count = reader.read_length(); count > 0; --count) {
    Candidate& candidate = batch.emplace_back();
    candidate.precondition = read_template(reader, space);
    candidate.consequences = read_set(reader, space.shapes[candidate.precondition.shape]);
    candidate.report_all = reader.read_varint(1) != 0;
    candidate.required_rows.resize(candidate.consequences.size());
    for_each_member(candidate.consequences, [&](ConsequenceId id) {
      candidate.required_rows[id] = static_cast<std::uint32_t>(reader.read_varint(UINT32_MAX));
    });
  }
  return batch;
}

void write_result(BinaryWriter& writer, const CountResult& result) {
  writer.write_varint(result.rules.size());
  for (const CountedRule& rule : result.rules) {
    write_instance(writer, rule.instance);
    writer.write_fixed(rule.tally);
    writer.write_varint(rule.valid ? 1 : 0);
  }
  write_set(writer, result.exhausted);
  writer.write_varint(result.coverage ? 1 : 0);
  if (result.coverage) writer.write_fixed(*result.coverage);
}

CountResult read_result(BinaryReader& reader, const PredicateSpace& space,
                        const Candidate& candidate) {
  CountResult result;
  for (std::size_t count = reader.read_length(); count > 0; --count) {
    result.rules.push_back(
        {read_instance(reader, space), reader.read_fixed<Tally>(), reader.read_varint(1) != 0});
    reader.require(result.rules.back().instance.precondition == candidate.precondition);
  }
  result.exhausted = read_set(reader, space.shapes[candidate.precondition.shape]);
  if (reader.read_varint(1) != 0) result.coverage = reader.read_fixed<TemplateCoverage>();
  return result;
}

}  // namespace ree
