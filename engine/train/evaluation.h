#pragma once

#include <functional>

#include "engine/core/estimate.h"
#include "engine/core/files.h"
#include "engine/core/task.h"
#include "engine/model/model.h"
#include "engine/train/questions.h"

namespace residua::train {

struct Scored {
  double log_prob = 0;
  bool greedy = true;  ///< Each token was the likeliest.
};

struct Evaluation {
  Proportion accuracy;
  Proportion normalized;    ///< Choices by log-probability for each character. Undefined if none.
  double perplexity = NAN;  ///< Of whole continuations. Undefined for choices.
  Index cut = 0;            ///< Questions that lost the start of their context.
  std::vector<std::vector<Scored>> scores;  ///< By question and continuation.
  Provenance provenance;
  /// The accuracy of choosing at random. A question with no choices counts as missed.
  double chance = 0;
  Index model_size = 0;      ///< The entries of its layers' matrices.
  std::string architecture;  ///< In words, with nothing about its size.
};

/// A continuation gets a leading space unless it has one. Those of a question share its context's
/// keys and values, and only their own positions are unembedded.
Evaluation evaluate(const Model& model, std::span<const Question> questions, bool start_token,
                    const Task& task = {});

struct EvaluationGrid {
  std::vector<std::string> models;
  std::vector<std::string> files;  ///< A folder stands for the tasks in it.
  Index limit = 0;
  std::vector<Evaluation> results;  ///< Model by model, as far as they have come.
  TaskOptions options;
  std::vector<std::string> notes;  ///< On how the tasks were read.
};

/// Scores every model on every task, holding one model at a time. The tasks are all read first, so
/// that a bad one fails before any model loads.
EvaluationGrid evaluate_all(
    EvaluationGrid grid, bool start_token,
    const std::function<std::shared_ptr<const Model>(const std::string&)>& load,
    const std::function<void(const EvaluationGrid&)>& on_result, const Task& task = {});

}  // namespace residua::train
