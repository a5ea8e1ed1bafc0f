#include "ui/state/task_store.h"

#include "engine/analyses/request/session.h"
#include "engine/core/strings.h"
#include "engine/paths/tasks/first_task.h"

namespace residua::ui {
namespace {

// Time for a program that is saving the file to finish.
constexpr int kSavingPause = 300;

}  // namespace

TaskStore::TaskStore(JobRunner& runner, ModelStore& models, PromptStore& prompt,
                     Navigator& navigator, std::uint64_t seed)
    : models_(models),
      prompt_(prompt),
      seed_(seed),
      reading_(runner, Lane::Analysis),
      measuring_(runner, Lane::Rows, [this] { emit measured_changed(); }) {
  pause_.setSingleShot(true);
  connect(&pause_, &QTimer::timeout, this, &TaskStore::read);
  connect(&watcher_, &QFileSystemWatcher::fileChanged, this, [this] { read_after(kSavingPause); });
  connect(&reading_, &Job::changed, this, &TaskStore::receive);
  connect(&prompt, &PromptStore::start_token_changed, this, &TaskStore::read);
  connect(&models, &ModelStore::current_changed, this, [this] {
    if (automatic_) source_ = {};
    read();
  });
  connect(&navigator, &Navigator::moved, this, [this, &navigator] {
    if (is_about_task(navigator.place().page)) use();
  });
  connect(&prompt, &PromptStore::shown_interventions_changed, this, [this] {
    const auto is_named = [](const Intervention& each) { return !each.position_names.empty(); };
    if (!automatic_ && std::ranges::any_of(prompt_.interventions(), is_named)) use();
    measure();
  });
}

void TaskStore::use() {
  if (!std::exchange(in_use_, true)) read();
}

void TaskStore::set_source(TaskSource source, int pause_ms) {
  source_ = std::move(source);
  automatic_ = false;
  in_use_ = true;
  pause_ms == 0 ? read() : read_after(pause_ms);
}

void TaskStore::read_after(int pause_ms) {
  pause_.start(pause_ms);
  reading_.set(nullptr);
}

void TaskStore::restore(const TaskSource& source) {
  if (source == source_) return;
  source_ = source;
  automatic_ = false;
  read();
}

void TaskStore::return_to(const Setting& setting) {
  source_ = setting.source;
  automatic_ = setting.is_automatic;
  in_use_ = setting.is_in_use;
  set_row(setting.row);
  read();
}

void TaskStore::read() {
  pause_.stop();
  if (!watcher_.files().isEmpty()) watcher_.removePaths(watcher_.files());
  reading_.set(nullptr);
  const ModelPtr open = models_.current();
  const bool is_unfinished =
      source_.clean.empty() != source_.corrupt.empty() || !(automatic_ || source_.is_given());
  if (!in_use_ || !open || is_unfinished) return;
  if (is_file(source_.file)) watcher_.addPath(qt(source_.file));
  const TaskSettings settings{prompt_.start_token(), seed_};
  reading_.compute("Reading the task", [open, settings, given = source_](const Task& task) {
    TaskSource source = given;
    if (!source.is_given()) source.built_in = first_task_for(open->model, settings, task);
    const std::string stamp = file_version(source.file);
    return Reading{open.get(),
                   std::make_shared<const PromptTask>(
                       make_task(source, settings, open->model->vocabulary, open->architecture())),
                   stamp};
  });
}

void TaskStore::receive() {
  if (task()) source_ = task()->source;
  prompt_.set_task(task());
  measure();
  emit changed();
}

void TaskStore::measure() {
  measuring_.drop();
  if (!task() || reading_.value()->model != models_.current().get()) return;
  const Experiment experiment{models_.current()->model, task(), prompt_.shown_interventions()};
  measuring_.start("Measuring the task", [experiment](const Task& task, const auto& show) {
    show(residua::measure(experiment, task, show));
  });
}

void TaskStore::set_row(Index row) {
  if (row != std::exchange(row_, row)) emit row_changed();
}

void TaskStore::open_row() {
  if (!task()) return;
  const TaskPtr all = task();
  const PromptPair& own = all->rows[row()];
  std::string text = own.text.clean;
  // The prompt takes ids only where the model has no tokenizer.
  const Vocabulary& vocabulary = models_.current()->model->vocabulary;
  if (source_.by_id && vocabulary.tokenizer) {
    text.clear();
    for (const TokenId id : std::span(own.clean.ids).subspan(own.clean.has_start_token ? 1 : 0))
      text += vocabulary.text_of(id);
  }
  prompt_.set_text(qt(text));
  emit row_opened(own);
}

}  // namespace residua::ui
