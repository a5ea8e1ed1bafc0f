#pragma once

#include "engine/train/dictionary/dictionary_recipe.h"
#include "engine/train/dictionary/top_k_trainer.h"
#include "engine/units/features/fit.h"

namespace residua::train {

/// A model's activations on a corpus, a batch at a time. Only those of a few steps are held at
/// once. A batch depends only on the recipe and its step, so a run can resume anywhere.
class ActivationStream {
 public:
  /// Reads as much of the corpus as the completed recipe needs.
  ActivationStream(const Model& model, const DictionaryRecipe& recipe, const Task& task = {});

  /// Of the tokens.
  const std::string& hash() const { return hash_; }
  /// What the reader left out or decided, and how many times training goes through the corpus.
  const std::vector<std::string>& notes() const { return notes_; }

  /// Steps count from 1.
  ActivationBatch batch(Index step, const Task& task = {});

 private:
  void fill(Index round, const Task& task);
  void order_pass(Index pass);

  const Model& model_;
  const DictionaryRecipe& recipe_;
  TapView input_;
  TapView output_;
  Texts windows_;
  Index tokens_ = 0;  // in one pass, without each window's position 0
  std::string hash_;
  std::vector<std::string> notes_;

  Index pass_ = -1;
  std::vector<Index> order_;   // of the windows, in that pass
  std::vector<Index> starts_;  // of each of those, among its tokens
  Index round_ = -1;
  Tensor inputs_;
  Tensor targets_;
  std::vector<std::int32_t> shuffled_;
};

}  // namespace residua::train
