#pragma once

#include "engine/model/unit.h"
#include "engine/study/item.h"

namespace residua::study {

enum class Control { Untrained, RandomDirections };

constexpr auto choices_of(Control) {
  return std::to_array<Choice<Control>>(
      {{Control::Untrained, "untrained", "Untrained"},
       {Control::RandomDirections, "random-directions", "Random directions"}});
}

struct Arm {
  std::string name;  ///< "SoLU", or with a size for the x axis, "SoLU@40M".
  std::string index;
  /// The indexes of further models, which were trained alike from other seeds.
  std::vector<std::string> other_seeds;
  std::string space;  ///< Empty for the plan's.
  std::optional<Control> control;

  /// The name without its size. Arms that share it are joined by a line.
  std::string label() const;
  std::optional<double> size() const;
  Index seeds() const { return 1 + std::ssize(other_seeds); }
  const std::string& index_of(Index seed) const {
    return seed == 0 ? index : other_seeds[seed - 1];
  }
  std::string& index_of(Index seed) { return seed == 0 ? index : other_seeds[seed - 1]; }
};

/// Two arms, by their places in the plan. A result is the treatment minus the baseline.
struct Contrast {
  Index treatment = 0;
  Index baseline = 0;
};

/// What the power is worked out for, in percent. The shares are about the SoLU paper's.
struct Expectation {
  double baseline = 35;
  double treatment = 60;
  double seed_deviation = 5;  ///< The standard deviation of a share from seed to seed.
  double power = 80;          ///< That is wanted.
};

/// Frozen when the study is made. The defaults are the SoLU paper's.
struct Plan {
  std::vector<Arm> arms;
  std::vector<std::string> raters;
  Index neurons = 60;         ///< For each arm, shared evenly among its seeds.
  std::vector<Index> layers;  ///< Empty for all that were scanned.
  /// The key of the space that is rated. An arm that lacks it is read in its base space.
  std::string space = kNeuronSpace;
  Index least_windows = 20;  ///< A neuron that is positive in fewer is dead.
  Index overlap = 0;         ///< Raters for each neuron; zero for all.
  TaskKind task = TaskKind::Rating;
  Index guide_seconds = 120;
  Index tokens_before = 32;
  Index tokens_after = 8;
  bool whole_words = false;  ///< Lets arms differ in their tokenizer and window.
  bool asks_guess = false;
  std::optional<bool> like_training_data;  ///< The coordinator's word on the corpus.
  std::uint64_t seed = 0;

  // Studies before format 3 have none of the rest.
  Shading shading = Shading::Graded;
  std::string instruction;
  std::string hypothesis;
  /// Names of arms. By default the baseline is the first, and the treatment the next of its size.
  std::string treatment;
  std::string baseline;
  Expectation expected;
  Index attention_checks = 0;    ///< For each rater.
  Index most_failed_checks = 1;  ///< A rater who fails more is left out.

  /// Throws for what is wrong whatever the indexes hold.
  void validate() const;
  /// Writes out the defaults of the instruction and the contrast.
  void freeze();
  /// Whether it was frozen with all that a pre-registration needs.
  bool is_registered() const { return !instruction.empty(); }
  /// Adds an arm like the treatment, which `scan_arms` then scans as that control.
  void add_control(Control control);
  /// The primary one. Nothing in a study of one arm.
  std::optional<Contrast> contrast() const;
  const std::string& space_of(const Arm& arm) const {
    return arm.space.empty() ? space : arm.space;
  }
  Index raters_per_neuron() const { return overlap == 0 ? std::ssize(raters) : overlap; }
  /// What a rater may guess, in an order that says nothing. Empty if there is no guessing.
  std::vector<std::string> guesses() const;
};

constexpr Index kMostArms = 64;
constexpr Index kMostRaters = 100;
constexpr Index kMostItems = 20'000;
constexpr Index kMostChecks = 100;

/// Adds an arm of one seed; or, if there is one of its name, adds that seed to it.
void add_source(std::vector<Arm>& arms, const Arm& arm);
/// Says which two arms read the same units of the same source. Empty if none do.
std::string twin_arms(const Plan& plan);

Json to_json(const Plan& plan);
Plan plan_from(const Json& json);

}  // namespace residua::study
