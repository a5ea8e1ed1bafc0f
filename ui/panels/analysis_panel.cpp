#include "ui/panels/analysis_panel.h"

#include <QHideEvent>

namespace residua::ui {
namespace {

// The shared inputs that the window has no control for, so that its other panels cannot take them.
QString inputs_not_followed(const Inputs& saved, const Inputs& page) {
  QStringList names;
  if (saved.prompt.ids && saved.prompt.ids != page.prompt.ids) names << "token ids";
  if (saved.prompt.max_tokens) names << "limit on tokens";
  if (saved.seed.value_or(0) != page.seed.value_or(0)) names << "seed";
  return names.join(" and ");
}

}  // namespace

AnalysisPanel::AnalysisPanel(Workbench& bench, const QString& name, const QString& hint, Lane lane)
    : FigurePanel(bench, name), figure_(bench.jobs, lane) {
  set_hint(hint);
  layout()->addWidget(kept_);
  kept_->hide();
  layout()->addWidget(notes_);
  connect(&figure_, &Job::changed, this,
          [this] { present(figure_.value() ? *figure_.value() : nullptr, {&figure_}); });
  connect(&bench.models, &ModelStore::current_changed, this, [this] {
    open({});
    wait_for({}, {});
  });
}

void AnalysisPanel::open(std::optional<Request> request) {
  opened_ = std::move(request);
  asked_.reset();
  kept_->hide();
}

void AnalysisPanel::take(const Request& asked) {
  if (opened_) {
    // The model may have been relinked, or be on another device.
    opened_->inputs.open = asked.inputs.open;
    opened_->inputs.device = asked.inputs.device;
    // What the page asks for still moves while the prompt, the corpus or the index is being read.
    if (!asked_ && bench_.is_reading_inputs()) return;
    if (asked_ && *asked_ != asked) opened_.reset();
  }
  asked_ = asked;
  const QString options = opened_ ? inputs_not_followed(opened_->inputs, asked.inputs) : "";
  kept_->setText("Only this figure uses its saved " + options + ".");
  kept_->setVisible(!options.isEmpty());
}

void AnalysisPanel::request(const Request& asked, Index revision) {
  if (!isVisible()) return;
  take(asked);
  start(opened_.value_or(asked), revision);
}

void AnalysisPanel::start(const Request& request, Index revision) {
  const Reads& reads = request.about().reads;
  FigureSource from = bench_.source(request.inputs.prompt.interventions.empty());
  const bool lacks_trace = reads.trace && from.loaded.run && !from.loaded.run->traced;
  if (lacks_trace) bench_.prompt.keep_trace();
  if (reads.interventions && (!from.loaded.run || lacks_trace))
    return wait_for({&bench_.prompt.job()}, {});
  // A job keeps its session, and a long prompt's run is large.
  if (!reads.interventions) from.use_run(nullptr);
  from.revision = revision;
  compute(
      request.key() + " " + std::to_string(revision), std::move(from),
      [request](FigureSource& source, const Show& show) { return source.figure(request, show); });
}

void AnalysisPanel::show_result(const Request& asked, const AnyResult& result, FigureSource from) {
  if (isVisible()) take(asked);
  if (opened_) return start(*opened_, 0);
  const AnyResult drawn = from.patterns ? from.patterns : result;
  const std::string key = asked.key();
  if (key == key_ && drawn == drawn_) return;
  key_ = key;
  drawn_ = drawn;
  figure_.set(std::make_shared<const FigurePtr>(from.draw(asked, result)));
}

void AnalysisPanel::compute(const std::string& key, FigureSource from, const Make& make) {
  const std::string whole = std::to_string(bench_.circuits.revision()) + " " + key;
  if (!isVisible() || std::exchange(key_, whole) == whole) return;
  drawn_.reset();
  notes_->set_notes({});
  figure_.compute(accessibleName(),
                  [this, runner = &bench_.jobs, first = std::move(from), make](const Task& task) {
                    FigureSource source = first;
                    source.task = task;
                    // A job that is gone or has moved on has asked for a stop, so `this` is safe
                    // behind that check.
                    source.note = [this, runner, stop = task.stop](const std::string& text) {
                      QMetaObject::invokeMethod(
                          runner,
                          [this, text, stop] {
                            if (!stop.stop_requested()) notes_->add_note(text);
                          },
                          Qt::QueuedConnection);
                    };
                    return make(source, [&](const FigurePtr& so_far) {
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
  notes_->set_notes({});
  key_.clear();
  drawn_.reset();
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
