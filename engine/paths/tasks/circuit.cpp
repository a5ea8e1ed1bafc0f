#include "engine/paths/tasks/circuit.h"

#include <algorithm>
#include <numeric>

#include "engine/core/strings.h"
#include "engine/paths/selection.h"

namespace residua {
namespace {

CircuitGroup parse_group(const std::string& line, const Architecture& a) try {
  const std::size_t colon = line.rfind(':');
  const std::string rest = line.substr(colon + 1);
  const std::size_t at = rest.find('@');
  CircuitGroup group{std::string(trimmed(colon == line.npos ? "" : line.substr(0, colon))),
                     parse_selection(trimmed(rest.substr(0, at)), a)};
  if (at != rest.npos) group.at = PositionList::parse(rest.substr(at + 1), a.n_ctx);
  for (const Component& each : group.members) {
    if (each.kind == Component::Kind::OneUnit)
      throw Error(each.label() + " is neither a head nor an MLP", "A circuit is made of those");
  }
  return group;
} catch (const Error& error) {
  throw Error("In the group '" + excerpt(line) + "'", error.problem(), error.remedy());
}

}  // namespace

Intervention::Kind kind_of(Ablation ablation) {
  return from_key<Intervention::Kind>(key_of(ablation)).value();
}

TaskCircuit TaskCircuit::parse(const std::vector<std::string>& lines, const Architecture& a) {
  TaskCircuit circuit;
  for (const std::string& line : lines) {
    if (trimmed(line).empty()) continue;
    circuit.groups.push_back(parse_group(line, a));
    const std::string rest = ascii_lower(line.substr(line.rfind(':') + 1));
    circuit.names_mlps = circuit.names_mlps || rest.find("mlp") < rest.find('@');
  }
  return circuit;
}

std::vector<Component> TaskCircuit::members() const {
  std::vector<Component> all;
  for (const CircuitGroup& group : groups) {
    for (const Component& each : group.members) {
      if (std::ranges::count(all, each) == 0) all.push_back(each);
    }
  }
  return all;
}

std::vector<Component> TaskCircuit::candidates(const Architecture& a) const {
  if (empty()) return {};
  return heads_and_mlps(a, names_mlps);
}

std::vector<Intervention> TaskCircuit::ablate_the_rest(Ablation ablation, const Architecture& a,
                                                       const NamedPositions& named,
                                                       Index length) const {
  std::vector<Intervention> list;
  for (const Component& each : candidates(a)) {
    std::vector<Index> outside(length);
    std::iota(outside.begin(), outside.end(), 0);
    for (const CircuitGroup& group : groups) {
      if (std::ranges::count(group.members, each) == 0) continue;
      if (group.at.empty()) outside.clear();
      for (const Index position : group.at.in(named, length)) std::erase(outside, position);
    }
    if (outside.empty()) continue;
    if (std::ssize(outside) == length) outside.clear();
    list.push_back({.kind = kind_of(ablation), .target = each, .positions = outside});
  }
  return list;
}

}  // namespace residua
