#pragma once

#include "engine/paths/intervention.h"

namespace residua {

/// What stands in for the output of a head or an MLP, over a task.
enum class Ablation {
  Mean,      ///< Its mean at that position, over the corrupt prompts of the row's template.
  Resample,  ///< Its output on the row's own corrupt prompt.
  Zero,
};

constexpr auto choices_of(Ablation) {
  using enum Ablation;
  return std::to_array<Choice<Ablation>>({{Mean, "mean", "Mean ablation"},
                                          {Resample, "resample", "Resample ablation"},
                                          {Zero, "zero", "Zero ablation"}});
}

Intervention::Kind kind_of(Ablation ablation);

struct CircuitGroup {
  std::string name;
  std::vector<Component> members;  ///< Heads and MLPs.
  PositionList at;                 ///< Where they belong to the circuit.
};

/// The heads and MLPs that are claimed to do a task.
struct TaskCircuit {
  std::vector<CircuitGroup> groups;
  bool names_mlps = false;  ///< Even if only to leave them out.

  /// A line for each group, as in "Name movers: 9.9, 9.6, 10.0 @ END". The name and the positions
  /// may be left out, and blank lines are passed over.
  static TaskCircuit parse(const std::vector<std::string>& lines, const Architecture& architecture);

  bool empty() const { return groups.empty(); }
  /// Each once, in the order of the groups.
  std::vector<Component> members() const;
  /// What it is tested against: all heads, and if it names MLPs, all MLPs too.
  std::vector<Component> candidates(const Architecture& architecture) const;
  /// Ablations of the other candidates, and of its members at their other positions.
  std::vector<Intervention> ablate_the_rest(Ablation ablation, const Architecture& architecture,
                                            const NamedPositions& named, Index length) const;
};

}  // namespace residua
