#include "ui/state/prompt_store.h"

#include "ui/figures/prediction_figures.h"
#include "ui/state/examples.h"

namespace residua::ui {

PromptStore::PromptStore(JobRunner& runner, ModelStore& models)
    : models_(models), reading_(runner, Lane::Interactive) {
  pause_.setSingleShot(true);
  pause_.setInterval(50);
  connect(&pause_, &QTimer::timeout, this, &PromptStore::read);
  connect(&models, &ModelStore::current_changed, this, &PromptStore::follow_model);
}

void PromptStore::set_text(const QString& text) {
  if (text == text_) return;
  text_ = text;
  text_is_default_ = false;
  pause_.start();
  emit text_changed();
}

void PromptStore::set_start_token(bool on) {
  if (on == std::exchange(start_token_, on)) return;
  read();
  emit start_token_changed();
}

void PromptStore::follow_model() {
  reading_.set(nullptr);
  if (text_is_default_ && models_.current()) {
    text_ = first_prompt(*models_.current()->model);
    emit text_changed();
  }
  read();
}

void PromptStore::read() {
  pause_.stop();
  const ModelPtr open = models_.current();
  if (!open) return;
  const PromptRequest request{.text = text_.toStdString(),
                              .start_token = start_token_,
                              .limit = std::min(open->architecture().n_ctx, kMaxTokens),
                              .truncate = true};
  reading_.compute("Reading the prompt", [open, request](const Task& task) {
    const PromptRunRequest wanted{.prompt = open->model->vocabulary.encode(request),
                                  .attention_layers = open->architecture().n_layers,
                                  .losses = true,
                                  .top_k = kShownPredictions};
    FlowPtr flow = std::make_shared<const TokenFlow>(std::make_shared<const LabelledRun>(
        run_prompt(open->model, wanted, task), open->source, request));
    flow->widths();
    return flow;
  });
}

std::optional<std::pair<int, int>> PromptStore::span_of(Index position) const {
  const RunPtr current = run();
  if (!current || position >= current->length() || qt(current->request.text) != text_) return {};
  const std::string_view bytes = current->request.text;
  auto [begin, end] = current->prompt.ranges[position];
  if (begin == end) return {};
  const auto inside_character = [&](std::size_t at) {
    return at < bytes.size() && (bytes[at] & 0xC0) == 0x80;
  };
  while (inside_character(begin)) --begin;
  while (inside_character(end)) ++end;
  return std::pair<int, int>(qt(bytes.substr(0, begin)).size(), qt(bytes.substr(0, end)).size());
}

}  // namespace residua::ui
