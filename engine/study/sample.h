#pragma once

#include "engine/core/task.h"
#include "engine/study/key.h"
#include "engine/study/plan.h"

namespace residua::study {

/// The text that the arms were scanned on.
struct CorpusRecord {
  std::string description;  ///< "notes.txt (1,024 tokens in 3 documents, read in windows of 128)"
  bool is_cut = false;      ///< A limit on tokens stopped the reading.
  std::string fingerprint;  ///< Of its tokens, as the first arm cuts them.
};

struct Sample {
  /// The units in the order of their ids, which says nothing, and then the attention checks.
  std::vector<Item> items;
  std::vector<std::vector<Index>> readers;  ///< The raters of each.
  Key key;
  CorpusRecord corpus;
  std::vector<std::string> warnings;
};

/// Opens the arms' indexes, checks that they match, and draws the neurons. The same plan on the
/// same indexes gives the same sample.
Sample draw_sample(const Plan& plan, const Task& task = {});

}  // namespace residua::study
