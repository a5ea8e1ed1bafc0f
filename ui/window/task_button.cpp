#include <QMenu>

#include "engine/core/strings.h"
#include "engine/paths/tasks/built_in_tasks.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/file_dialogs.h"
#include "ui/window/parts.h"

namespace residua::ui {
namespace {

// Empty unless the workspace keeps the window's task. Its metric and its rows may have been
// changed.
QString kept_name(const Workbench& bench) {
  TaskSource source = bench.task.source();
  for (const auto& [name, kept] : bench.workspace.contents().tasks) {
    std::tie(source.metric, source.rows) = std::tie(kept.metric, kept.rows);
    if (source == kept) return name;
  }
  return {};
}

/// A menu of all that a task can come from.
class TaskButton final : public QPushButton {
 public:
  explicit TaskButton(Workbench& bench) : bench_(bench) {
    setAccessibleName("Choose a task");
    setProperty("role", "model");
    setFocusPolicy(Qt::TabFocus);
    setMenu(new QMenu(this));
    connect(menu(), &QMenu::aboutToShow, this, &TaskButton::fill_menu);
  }

 private:
  void choose(const TaskSource& source) {
    bench_.task.set_row(0);
    bench_.task.set_source(source);
  }

  void offer(const QString& name, const TaskSource& source, bool is_chosen) {
    QAction* action =
        menu()->addAction(literal_caption(name), this, [this, source] { choose(source); });
    action->setCheckable(true);
    action->setChecked(is_chosen);
    action->setEnabled(has_words() || !source.built_in ||
                       source.built_in == BuiltInTask::Induction);
  }

  bool has_words() const {
    return bench_.models.current() && bench_.models.current()->model->vocabulary.tokenizer;
  }

  void fill_menu() {
    menu()->clear();
    if (!bench_.models.current()) return;
    const TaskSource& source = bench_.task.source();
    const QString name = kept_name(bench_);
    for (const Choice<BuiltInTask>& each : kChoices<BuiltInTask>)
      offer(each.label, {.built_in = each.value}, source.built_in == each.value);
    menu()->addSeparator();
    for (const auto& [own, kept] : bench_.workspace.contents().tasks) offer(own, kept, own == name);
    menu()->addSeparator();
    menu()
        ->addAction("Edit these templates and word lists…", this, [this, name] { edit(name); })
        ->setEnabled(!source.templates.empty() || (source.built_in && bench_.task.task()));
    menu()->addAction("New task from templates…", this,
                      [this] { ask_for_templates(bench_, {}, {.fit = true}, this); });
    menu()->addAction("From a CSV, JSON or Parquet file…", this, [this] {
      ask_for_paths(this, "Choose a file with the columns clean, corrupt, answer and versus",
                    Wanted::File,
                    [this](const QStringList& paths) { choose({.file = paths[0].toStdString()}); });
    });
    menu()->addAction("One pair, typed here", this, [this] {
      choose(row_as_pair());
      if (!is_about_task(bench_.navigator.place().page)) bench_.navigator.go_to(Page::Patching);
    });
    if (name.isEmpty()) return;
    menu()->addSeparator();
    menu()->addAction("Delete this task…", this, [this, name] {
      confirm(this, "Delete “" + name + "”?", "It is taken out of the workspace.", "Delete",
              [this, name] { bench_.workspace.keep_task(name, {}); });
    });
  }

  void edit(const QString& name) {
    const TaskSource& source = bench_.task.source();
    ask_for_templates(
        bench_, name,
        source.built_in ? as_template(source, bench_.models.current()->model->vocabulary) : source,
        this);
  }

  // The row in view, as something to start from.
  TaskSource row_as_pair() const {
    const TaskPtr task = bench_.task.task();
    if (!task) return {};
    const PromptPair& row = task->rows[bench_.task.row()];
    const auto written = [&](std::vector<std::string> texts, bool are_ids) {
      for (std::string& each : texts) {
        if (are_ids)
          each = bench_.models.current()->model->vocabulary.text_of(
              static_cast<TokenId>(parse_index(each).value_or(0)));
      }
      return answers_text(texts);
    };
    if (task->source.by_id) return {};
    return {.clean = row.text.clean,
            .corrupt = row.text.corrupt,
            .answer = written(row.text.answer, row.text.answer_is_id),
            .versus = written(row.text.versus, row.text.versus_is_id),
            .metric = task->metric == Metric::ProbabilityDifference ? std::optional(task->metric)
                                                                    : std::nullopt};
  }

  Workbench& bench_;
};

}  // namespace

QPushButton* make_task_button(Workbench& bench) { return new TaskButton(bench); }

QString task_name(const Workbench& bench) {
  if (const QString name = kept_name(bench); !name.isEmpty()) return name;
  return bench.task.is_automatic() && !bench.task.task() ? "…" : qt(bench.task.source().name());
}

}  // namespace residua::ui
