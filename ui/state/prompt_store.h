#pragma once

#include <QTimer>

#include "engine/paths/tasks/prompt_task.h"
#include "ui/figures/text_figures.h"
#include "ui/state/model_store.h"

namespace residua::ui {

/// The text, and the current model's run on it. The text stays when the model changes.
class PromptStore : public QObject {
  Q_OBJECT

 public:
  /// Patterns grow with the square of the length, so the window reads no more than this.
  static constexpr Index kMaxTokens = 4096;

  PromptStore(JobRunner& runner, ModelStore& models, std::uint64_t seed);

  const QString& text() const { return text_; }
  void set_text(const QString& text);
  /// Whether the text is one that was picked for the model, and so changes with it.
  bool is_default() const { return text_is_default_; }
  void restore_text(const QString& text, bool is_default);
  bool start_token() const { return start_token_; }
  void set_start_token(bool on);

  /// They go when the model changes.
  const std::vector<Intervention>& interventions() const { return interventions_.list; }
  void set_interventions(std::vector<Intervention> list);
  /// Adds it, or takes it away.
  void toggle(const Intervention& intervention);
  /// As they are applied: none while the run without them is shown.
  Interventions shown_interventions() const;
  /// An intervention at named positions acts on the prompt only if that is one of this task's rows.
  void set_task(TaskPtr task);
  const QString& reference() const { return reference_; }
  void set_reference(const QString& text);
  void set_folded(bool folded);
  /// Whether `run` is the one with no interventions.
  void show_before(bool before);
  bool shows_before() const { return shows_before_; }

  /// The token whose logit the user is explaining, and the one that it is compared with. Either is
  /// empty if none has been chosen.
  const std::pair<std::string, std::string>& answers() const { return answers_; }
  void set_answers(std::pair<std::string, std::string> answers);

  /// A long prompt is traced only once this has been called.
  void keep_trace();

  /// The text has changed, and a run will start once the typing pauses.
  bool is_pausing() const { return pause_.isActive(); }
  Job& job() { return reading_; }
  /// Both are null until a run has finished, and after one fails.
  RunPtr run() const { return flow() ? flow()->run() : nullptr; }
  /// With `before`, that of the run with no interventions.
  TokenFlowPtr flow(bool before = false) const;
  /// Whichever is shown; null if there are no interventions.
  RunPtr intervened() const;

  /// Where a token stands in `text()`, in QString indices, widened to whole characters. Nothing for
  /// the start token, or if the text has changed since the run.
  std::optional<std::pair<int, int>> span_of(Index position) const;

 signals:
  void text_changed();
  void start_token_changed();
  void answers_changed();
  void interventions_changed();
  /// Also when they are hidden or shown, and when folding changes what they do.
  void shown_interventions_changed();

 private:
  struct Reading {
    TokenFlowPtr before;
    TokenFlowPtr after;  // the same, if there are no interventions
  };

  void follow_model();
  void read();

  ModelStore& models_;
  QString text_;
  bool text_is_default_ = true;
  bool start_token_ = true;
  QTimer pause_;
  Interventions interventions_;
  TaskPtr task_;
  QString reference_;
  std::pair<std::string, std::string> answers_;
  bool shows_before_ = false;
  bool keeps_trace_ = false;
  Computed<Reading> reading_;
};

}  // namespace residua::ui
