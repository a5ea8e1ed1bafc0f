#pragma once

#include "engine/train/optimizer.h"
#include "engine/units/scan/scanner.h"
#include "tests/cuda/card/random_model.h"

/// The pieces of work that check-card times on a GPU, and whose calls the tests count without one.
namespace residua::test {

using SharedModel = std::shared_ptr<const Model>;

/// Runs 128 tokens as far as the last pattern, and leaves every pattern on the device.
void make_patterns(const Model& model);
/// Runs rows of 128 tokens through every layer.
void run_batch(const Model& model, Index rows);
std::vector<float> losses_on(const Model& model, Index tokens);
/// Patches each head, on a pair of 15 tokens that differ at the eleventh.
void patch_heads(const SharedModel& model);

/// A scan of every neuron and head, on windows of random tokens.
class RandomScan {
 public:
  RandomScan(const SharedModel& model, Index windows, const fs::path& index);

  Scanner& scanner() { return scanner_; }
  /// Runs the next windows as one batch, each of 128 tokens.
  void add(Index count);

 private:
  FoldedModel model_;
  Scanner scanner_;
  Index done_ = 0;
};

/// Takes steps on random rows of the whole context.
class RandomTraining {
 public:
  RandomTraining(const train::ModelRecipe& recipe, Index vocabulary, Index rows,
                 const std::shared_ptr<Backend>& backend);

  void step();

 private:
  train::Parameters parameters_;
  train::Optimizer optimizer_{parameters_};
  std::vector<std::vector<TokenId>> rows_;
  Index steps_ = 0;
};

}  // namespace residua::test
