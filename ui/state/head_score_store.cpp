#include "ui/state/head_score_store.h"

namespace residua::ui {

HeadScoreStore::HeadScoreStore(JobRunner& runner, ModelStore& models, PromptStore& prompt,
                               Navigator& navigator, std::uint64_t seed)
    : models_(models),
      prompt_(prompt),
      navigator_(navigator),
      seed_(seed),
      scores_(runner, Lane::Background) {
  connect(&models, &ModelStore::current_changed, this, &HeadScoreStore::refresh);
  connect(&prompt, &PromptStore::start_token_changed, this, &HeadScoreStore::refresh);
  connect(&scores_, &Job::changed, this, &HeadScoreStore::receive);
}

void HeadScoreStore::show(HeadScore score) {
  if (score != std::exchange(shown_, score)) emit changed();
}

void HeadScoreStore::refresh() {
  std::erase_if(cache_, [&](const auto& entry) {
    return std::ranges::count(models_.all(), entry.first.first, &ModelPtr::get) == 0;
  });
  const ModelPtr open = models_.current();
  key_ = {open.get(), prompt_.start_token()};
  scores_.set(cache_[key_]);
  if (!open || scores()) return;

  scores_.compute("Scoring heads", [open, asked = request()](const Task& task) {
    return score_heads(*open->model, asked, task);
  });
}

void HeadScoreStore::receive() {
  cache_[key_] = scores();
  emit changed();
  if (scores()) navigator_.select_by_default(scores()->ranked(HeadScore::Induction).front());
}

}  // namespace residua::ui
