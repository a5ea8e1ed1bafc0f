#pragma once

#include "engine/train/recipe.h"

namespace residua::train {

/// `n_ctx` + 1 tokens, from a start token: all but the last are read, and all but the first are
/// predicted.
using Row = std::vector<TokenId>;

/// The corpus as rows. Documents lie end to end, with a start token between them.
class Dataset {
 public:
  /// Trains the tokenizer too, if the recipe names none.
  Dataset(const DataRecipe& recipe, Index n_ctx, const Task& task = {});

  const Vocabulary& vocabulary() const { return vocabulary_; }
  /// By name: what a model's folder needs for its tokenizer.
  const std::vector<std::pair<std::string, std::string>>& tokenizer_files() const { return files_; }
  /// Of the tokens.
  const std::string& hash() const { return hash_; }
  Index tokens() const { return std::ssize(ids_); }
  const std::vector<std::string>& notes() const { return notes_; }
  /// Its size, and how many times the schedule goes through it.
  std::string summary(const Schedule& schedule) const;

  /// Spread evenly through the corpus, never trained on, and never repeated spans.
  std::vector<Row> held_out() const;
  /// The same whenever it is asked for, so a run can resume anywhere. Each pass through the corpus
  /// has an order of its own. Steps count from 1. Each row may be cut into shorter ones.
  std::vector<Row> batch(std::uint64_t seed, Index step, Index rows, Index pieces = 1);

 private:
  void choose_tokenizer(const DataRecipe& recipe, const Task& task);
  Row row_at(Index first, Index length) const;

  Index n_ctx_;
  double repeated_rows_;
  Vocabulary vocabulary_;
  std::vector<std::pair<std::string, std::string>> files_;
  std::vector<TokenId> ids_;
  std::string hash_;
  std::vector<std::string> notes_;
  std::vector<Index> held_out_;
  std::vector<Index> trained_;
  std::vector<Index> order_;
  std::optional<std::pair<std::uint64_t, Index>> order_of_;  // a seed and a pass
};

}  // namespace residua::train
