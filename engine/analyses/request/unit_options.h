#pragma once

#include "engine/analyses/request/options.h"
#include "engine/units/index/index.h"
#include "engine/units/spaces/registry.h"

namespace residua {

// The parameters and the output that the analyses of units have alike.

void list_index(Parameters& p, std::string& index);
Parameter& list_space(Parameters& p, std::string& space);
/// A unit of `space`. The parameter gives "9.652" even if `name` holds "L9N652".
Parameter& list_unit(Parameters& p, std::string& name, const std::string& space, const char* help);
/// The model that an index was made from, which is then the session's. With no `name`, it is looked
/// for where it was at the scan. So is the dictionary, if `space` is that of features.
const FoldedModel& model_of(const NeuronIndex& index, const std::string& name,
                            const std::string& space, Session& session);
void list_model_of_index(Parameters& p, std::string& name);

/// One unit, as a command names it.
struct UnitOptions {
  std::string name;
  std::string space = kNeuronSpace;

  UnitOptions() = default;
  explicit UnitOptions(const Unit& unit) : name(unit.name()), space(unit.space) {}

  void parameters(Parameters& p);
  Unit in(const NeuronIndex& index) const { return index.info().parse_unit(space, name); }
  /// Its weights are those of the unit in its base space.
  Unit in(const Architecture& a) const { return base_of(parse_unit(space, name, a)); }
};

Json snippets_json(const NeuronIndex& index, const std::vector<Snippet>& snippets);
/// For a terminal: a line for each, with its marked token between brackets.
std::string snippet_lines(const NeuronIndex& index, const std::string& title,
                          const std::vector<Snippet>& snippets);

}  // namespace residua
