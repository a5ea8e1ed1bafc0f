#include "ui/widgets/analysis_panel.h"

#include <QHideEvent>

namespace residua::ui {

AnalysisPanel::AnalysisPanel(Workbench& bench, const QString& name, const QString& hint, Lane lane)
    : FigurePanel(bench, name), figure_(bench.jobs, lane) {
  set_hint(hint);
  connect(&figure_, &Job::changed, this,
          [this] { present(figure_.value() ? *figure_.value() : nullptr, {&figure_}); });
  connect(&bench.models, &ModelStore::current_changed, this, [this] { wait_for({}, {}); });
}

void AnalysisPanel::request(const QString& key, const Make& make) {
  const QString whole = QString::number(bench_.circuits.revision()) + " " + key;
  if (!isVisible() || std::exchange(key_, whole) == whole) return;
  figure_.compute(accessibleName(), [source = bench_.circuits.source(), make](const Task& task) {
    return make(source, task);
  });
}

void AnalysisPanel::request_on_prompt(
    const QString& key, const std::function<FigurePtr(const PathSource&, const Task&)>& make) {
  if (!isVisible()) return;
  const TokenFlowPtr flow = bench_.prompt.flow();
  if (flow && !flow->run()->traced) bench_.prompt.keep_trace();
  if (!flow || !flow->run()->traced) return wait_for({&bench_.prompt.job()}, {});
  request(QString::number(flow->run()->serial) + " " + key,
          [flow, make](const WeightsSource& from, const Task& task) {
            return make({from.model, flow}, task);
          });
}

void AnalysisPanel::request_in_steps(
    const QString& key,
    const std::function<FigurePtr(const WeightsSource&, const Task&, const Show&)>& make) {
  request(key, [this, runner = &bench_.jobs, make](const WeightsSource& from, const Task& task) {
    // A job that is gone or has moved on has asked for a stop, so `this` is safe behind that check.
    return make(from, task, [&](const FigurePtr& so_far) {
      QMetaObject::invokeMethod(
          runner,
          [this, so_far, stop = task.stop] {
            if (!stop.stop_requested()) present(so_far, {});
          },
          Qt::QueuedConnection);
    });
  });
}

void AnalysisPanel::wait_for(std::initializer_list<Job*> jobs, const QString& why) {
  key_.clear();
  figure_.set(nullptr);
  present(nullptr, jobs, why);
}

// A long search must not hold up the page that the user has gone on to.
void AnalysisPanel::hideEvent(QHideEvent* event) {
  if (!event->spontaneous() && figure_.lane() == Lane::Analysis &&
      figure_.state() == Job::State::Running)
    wait_for({}, {});
}

}  // namespace residua::ui
