#pragma once

#include "engine/core/task.h"
#include "engine/study/plan.h"

namespace residua::study {

/// Where one of the spectrum task's examples was drawn.
struct Drawn {
  bool after_ln = false;
  double share = 0;  ///< Of the neuron's maximum there; zero if it is silent.
};

/// What is hidden of one item.
struct Secret {
  Index arm = 0;
  Unit unit;  ///< In its base space. The plan says where it was read.
  Index intruder = 0;
  std::vector<Drawn> examples;
};

struct ArmRecord {
  std::string model;
  std::string weights_hash;
  std::vector<Index> layers;
  bool has_ln = false;
  Index tokens = 0;
  /// Neurons that were drawn and passed over.
  Index dead = 0;
  Index too_few_examples = 0;
};

struct Key {
  std::vector<ArmRecord> arms;
  std::vector<Secret> items;
};

Json to_json(const Key& key);
Key key_from(const Json& json);

struct Sample {
  std::vector<Item> items;                  ///< In the order of their ids, which says nothing.
  std::vector<std::vector<Index>> readers;  ///< The raters of each.
  Key key;
  std::string corpus;  ///< "notes.txt: 1,024 tokens in 3 documents, read in windows of 128"
  std::vector<std::string> warnings;
};

/// Opens the arms' indexes, checks that they match, and draws the neurons. The same plan on the
/// same indexes gives the same sample.
Sample draw_sample(const Plan& plan, const Task& task = {});

}  // namespace residua::study
