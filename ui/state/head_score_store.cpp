#include "ui/state/head_score_store.h"

#include "engine/paths/tasks/changed_scores.h"

namespace residua::ui {

HeadScoreStore::HeadScoreStore(JobRunner& runner, ModelStore& models, PromptStore& prompt,
                               Navigator& navigator, std::uint64_t seed)
    : models_(models),
      prompt_(prompt),
      navigator_(navigator),
      seed_(seed),
      scores_(runner, Lane::Background),
      changed_(runner, Lane::Background) {
  connect(&prompt, &PromptStore::shown_interventions_changed, this,
          &HeadScoreStore::follow_interventions);
  connect(&changed_, &Job::changed, this, &HeadScoreStore::changed);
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
  if (open && !scores()) {
    scores_.compute("Scoring heads", [open, asked = request()](const Task& task) {
      return score_heads(*open->model, asked, task);
    });
  }
  follow_interventions();
}

Interventions HeadScoreStore::interventions() const {
  Interventions all = prompt_.shown_interventions();
  std::erase_if(all.list, [](const Intervention& each) { return !each.position_names.empty(); });
  return all;
}

void HeadScoreStore::follow_interventions() {
  const ModelPtr open = models_.current();
  const Interventions changes = interventions();
  if (!std::exchange(is_changed_, open && !changes.list.empty()) && !is_changed_) return;
  // Scores from before this change must not pass for its own.
  changed_.set(nullptr);
  if (!is_changed_) return;
  changed_.compute("Scoring heads with the interventions",
                   [open, changes, asked = request()](const Task& task) {
                     return score_heads_under(open->model, asked, changes, task);
                   });
}

void HeadScoreStore::receive() {
  cache_[key_] = scores();
  emit changed();
  if (scores()) navigator_.select_by_default(scores()->ranked(HeadScore::Induction).front());
}

}  // namespace residua::ui
