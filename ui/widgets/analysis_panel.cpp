#include "ui/widgets/analysis_panel.h"

#include <QHideEvent>

namespace residua::ui {

AnalysisPanel::AnalysisPanel(Workbench& bench, const QString& name, const QString& hint)
    : FigurePanel(bench, name), circuits_(bench.circuits), figure_(bench.jobs, Lane::Analysis) {
  set_hint(hint);
  connect(&figure_, &Job::changed, this,
          [this] { present(figure_.value() ? *figure_.value() : nullptr, {&figure_}); });
  connect(&bench.models, &ModelStore::current_changed, this, [this] { wait_for({}, {}); });
}

void AnalysisPanel::request(const QString& key, const Make& make) {
  const QString whole = QString::number(circuits_.revision()) + " " + key;
  if (!isVisible() || std::exchange(key_, whole) == whole) return;
  figure_.compute(accessibleName(), [source = circuits_.source(), make](const Task& task) {
    return make(source, task);
  });
}

void AnalysisPanel::wait_for(std::initializer_list<Job*> jobs, const QString& why) {
  key_.clear();
  figure_.set(nullptr);
  present(nullptr, jobs, why);
}

// A long search must not hold up the page that the user has gone on to.
void AnalysisPanel::hideEvent(QHideEvent* event) {
  if (!event->spontaneous() && figure_.state() == Job::State::Running) wait_for({}, {});
}

}  // namespace residua::ui
