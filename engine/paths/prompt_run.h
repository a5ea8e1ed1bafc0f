#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/core/task.h"
#include "engine/model/model.h"
#include "engine/model/run_plan.h"

namespace residua {

struct PromptRunRequest {
  Prompt prompt;
  /// The layers, from the first, whose heads will be looked at.
  Index attention_layers = 0;
  bool losses = false;
  Index top_k = 0;
  std::vector<Site> sites;
};

/// A model's reading of one prompt. It holds each layer's queries, keys and values rather than its
/// patterns, which grow with the square of the length and are quick to rebuild.
struct PromptRun : RowResult {
  std::shared_ptr<const Model> model;
  Prompt prompt;
  Provenance provenance;

  Index length() const { return std::ssize(prompt.ids); }
  std::string token_text(Index position) const {
    return model->vocabulary.text_of(prompt.ids[position]);
  }
};

PromptRun run_prompt(const std::shared_ptr<const Model>& model, const PromptRunRequest& request,
                     const Task& task = {});

}  // namespace residua
