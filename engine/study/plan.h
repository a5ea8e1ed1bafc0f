#pragma once

#include "engine/model/unit.h"
#include "engine/study/item.h"

namespace residua::study {

struct Arm {
  std::string name;  ///< "SoLU", or with a size for the x axis, "SoLU@40M".
  std::string index;

  /// The name without its size. Arms that share it are joined by a line.
  std::string label() const;
  std::optional<double> size() const;
};

/// Frozen when the study is made. The defaults are the SoLU paper's.
struct Plan {
  std::vector<Arm> arms;
  std::vector<std::string> raters;
  Index neurons = 60;         ///< For each arm.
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

  /// Throws for what is wrong whatever the indexes hold.
  void validate() const;
  Index raters_per_neuron() const { return overlap == 0 ? std::ssize(raters) : overlap; }
  /// What a rater may guess, in an order that says nothing. Empty if there is no guessing.
  std::vector<std::string> guesses() const;
  /// How narrow the intervals can be, and how long it takes.
  std::string forecast() const;
};

constexpr Index kMostArms = 64;
constexpr Index kMostRaters = 100;
constexpr Index kMostItems = 20'000;

Json to_json(const Plan& plan);
Plan plan_from(const Json& json);

}  // namespace residua::study
