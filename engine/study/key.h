#pragma once

#include "engine/model/unit.h"
#include "engine/study/item.h"

// What is hidden from raters.

namespace residua::study {

/// Where one of the spectrum task's examples was drawn.
struct Drawn {
  bool after_ln = false;
  double share = 0;  ///< Of the neuron's maximum there; zero if it is silent.
  /// The share of the corpus's tokens on which it is at least as high. NaN before format 3.
  double rank = NAN;
};

/// What is hidden of one item.
struct Secret {
  Index arm = 0;
  Unit unit;  ///< In its base space. The plan says where it was read.
  Index intruder = 0;
  std::vector<Drawn> examples;
  Index seed = 0;  ///< Which of the arm's models it is from.
  /// Whether its strongest examples are one token. Studies before format 3 do not say.
  std::optional<bool> one_token;
};

/// The right answer to an attention check. The task says which member counts.
struct CheckAnswer {
  bool interpretable = false;
  Index intruder = 0;
};

struct ModelRecord {
  std::string model;
  std::string weights_hash;
};

/// The model that it derives from is that of its first seed.
struct ArmRecord : ModelRecord {
  std::vector<Index> layers;
  bool has_ln = false;
  Index tokens = 0;
  /// Neurons that were drawn and passed over.
  Index dead = 0;
  Index too_few_examples = 0;
  std::vector<ModelRecord> other_seeds;
  std::string dictionary;  ///< For an arm of features: which they are, in words.

  const ModelRecord& model_of(Index seed) const {
    return seed == 0 ? *this : other_seeds.at(seed - 1);
  }
};

struct Key {
  std::vector<ArmRecord> arms;
  std::vector<Secret> items;
  std::vector<CheckAnswer> checks;  ///< Of the items that follow those.
};

Json to_json(const Key& key);
Key key_from(const Json& json);

}  // namespace residua::study
