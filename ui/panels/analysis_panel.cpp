#include "ui/panels/analysis_panel.h"

#include <QHideEvent>
#include <algorithm>

namespace residua::ui {
namespace {

constexpr int kGapBetweenLists = 20;
constexpr Index kFewestListRows = 3;
constexpr Index kMostListRows = 60;

// Names the inputs of a saved request that the window has no control for, and so cannot give to its
// other panels.
QString inputs_not_followed(const Inputs& saved, const Inputs& page) {
  QStringList names;
  if (saved.prompt.ids && saved.prompt.ids != page.prompt.ids) names << "token ids";
  if (saved.prompt.max_tokens) names << "limit on tokens";
  if (saved.seed.value_or(0) != page.seed.value_or(0)) names << "seed";
  return names.join(" and ");
}

}  // namespace

AnalysisPanel::AnalysisPanel(Workbench& bench, const QString& name,
                             std::optional<Definition> definition, const QString& hint, Lane lane)
    : FigurePanel(bench, name, definition), figure_(bench.jobs, lane) {
  set_hint(hint);
  layout()->addWidget(kept_);
  kept_->hide();
  layout()->addWidget(notes_);
  connect(&figure_, &Job::changed, this, [this] {
    present(figure_.value() ? *figure_.value() : nullptr, {&figure_});
    if (figure_.state() == Job::State::Failed || figure_.state() == Job::State::Cancelled)
      result_.reset();
    emit advanced();
  });
  if (lane == Lane::Sweep) {
    connect(
        &bench.jobs, &JobRunner::activity, this,
        [this] {
          const auto waits = [this](const Job* job) {
            return job != &figure_ && job->lane() == Lane::Sweep;
          };
          if (!isVisible() && figure_.state() == Job::State::Running &&
              std::ranges::any_of(bench_.jobs.running(), waits))
            wait_for({}, {});
        },
        Qt::QueuedConnection);
  }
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

AnalysisPanel* AnalysisPanel::fill_with_rows(std::optional<ListShape> shape) {
  list_shape_ = shape;
  return this;
}

Index AnalysisPanel::rows_that_fit() const {
  const QSize room = figure_room();
  int across =
      std::clamp((room.width() + kGapBetweenLists) / (list_shape_->width + kGapBetweenLists), 1,
                 list_shape_->lists);
  while (list_shape_->lists % across != 0) --across;
  const Index rows = list_rows_in(static_cast<double>(room.height() * across) / list_shape_->lists);
  return std::clamp(rows - list_shape_->other_rows, kFewestListRows, kMostListRows);
}

void AnalysisPanel::resizeEvent(QResizeEvent*) {
  if (list_shape_ && !list_shape_->is_slow && rows_ > 0 && rows_ != rows_that_fit())
    emit room_changed();
}

Request AnalysisPanel::with_dictionary(Request request) const {
  if (const DictionaryPtr& open = bench_.dictionary.current()) request.offer_dictionary(*open);
  return request;
}

Request AnalysisPanel::take(const Request& given) {
  const Request asked = with_dictionary(given);
  if (opened_) {
    *opened_ = with_dictionary(*opened_);
    // The model may have been relinked, or be on another device.
    opened_->inputs.open = asked.inputs.open;
    opened_->inputs.device = asked.inputs.device;
    // What the page asks for still moves while the prompt, the corpus or the index is being read.
    if (!asked_ && bench_.is_reading_inputs()) return *opened_;
    if (asked_ && *asked_ != asked) opened_.reset();
  }
  if (list_shape_ && (!list_shape_->is_slow || asked_ != asked)) rows_ = rows_that_fit();
  asked_ = asked;
  const QString options = opened_ ? inputs_not_followed(opened_->inputs, asked.inputs) : "";
  kept_->setText("Only this figure uses its saved " + options + ".");
  kept_->setVisible(!options.isEmpty());
  if (opened_ || !list_shape_) return opened_.value_or(asked);
  Request fitted = asked;
  fitted.own_parameters().set({{"top", rows_}});
  return fitted;
}

void AnalysisPanel::request(const Request& asked, Index revision) {
  if (!isVisible()) return;
  disconnect(following_);
  start(take(asked), revision);
}

void AnalysisPanel::request_beside(AnalysisPanel& leader, const Request& asked) {
  if (!isVisible()) return;
  const Request own = take(asked);
  const std::optional<Request>& led = leader.opened_ ? leader.opened_ : leader.asked_;
  if (!led || led->without_presentation() != own.without_presentation()) return request(asked);
  disconnect(following_);
  following_ = connect(&leader, &AnalysisPanel::advanced, this,
                       [this, &leader, own] { draw_from(leader, own); });
  draw_from(leader, own);
}

void AnalysisPanel::draw_from(AnalysisPanel& leader, const Request& request) {
  if (!leader.result_ || request.without_presentation() != leader.running_)
    return show_nothing({&leader.figure_}, {});
  draw_later(request, leader.result_, leader.results_taken_);
}

void AnalysisPanel::request_with(const Request& asked, const AnyResult& result, Index revision) {
  if (!isVisible()) return;
  take(asked);
  opened_ ? start(*opened_, 0) : draw_later(with_dictionary(asked), result, revision);
}

void AnalysisPanel::draw_later(const Request& request, const AnyResult& result, Index revision) {
  FigureSource from = bench_.source();
  from.use_run(nullptr);
  compute(request.key() + " drawn " + std::to_string(revision), std::move(from),
          [request, result](FigureSource& source, const Show&) {
            Request resolved = request;
            resolved.resolve(source);
            return source.draw(resolved, result);
          });
}

void AnalysisPanel::start(const Request& request, Index revision) {
  const Reads& reads = request.about().reads;
  FigureSource from = bench_.source(request.inputs.prompt.interventions.empty());
  const bool reads_run = reads.text && reads.interventions && !request.inputs.task.is_given();
  const bool lacks_trace = reads_run && reads.trace && from.loaded.run && !from.loaded.run->traced;
  if (lacks_trace) bench_.prompt.keep_trace();
  if (reads_run && (!from.loaded.run || lacks_trace)) return wait_for({&bench_.prompt.job()}, {});
  // A job keeps its session, and a long prompt's run is large.
  if (!reads_run) from.use_run(nullptr);
  from.revision = revision;
  running_ = request.without_presentation();
  compute(request.key() + " " + std::to_string(revision), std::move(from),
          [this, runner = &bench_.jobs, request](FigureSource& source, const Show& show) {
            return source.figure(request, show, [&](const AnyResult& result) {
              runner->post(source.task.stop, [this, result] { take_result(result); });
            });
          });
}

void AnalysisPanel::take_result(const AnyResult& result) {
  result_ = result;
  ++results_taken_;
  emit advanced();
}

void AnalysisPanel::show_result(const Request& asked, const AnyResult& result, FigureSource from) {
  if (isVisible()) take(asked);
  if (opened_) return start(*opened_, 0);
  const AnyResult drawn = from.patterns ? from.patterns : result;
  const std::string key = asked.key();
  if (key == key_ && drawn == drawn_) return;
  key_ = key;
  drawn_ = drawn;
  figure_.set(std::make_shared<const FigurePtr>(from.draw(with_dictionary(asked), result)));
}

void AnalysisPanel::compute(const std::string& key, FigureSource from, const Make& make) {
  const std::string whole = std::to_string(bench_.circuits.revision()) + " " + key;
  if (!isVisible() || std::exchange(key_, whole) == whole) return;
  drawn_.reset();
  result_.reset();
  notes_->set_notes({});
  figure_.compute(accessibleName(),
                  [this, runner = &bench_.jobs, first = std::move(from), make](const Task& task) {
                    FigureSource source = first;
                    source.task = task;
                    source.note = [this, runner, task](const std::string& text) {
                      runner->post(task.stop, [this, text] { notes_->add_note(text); });
                    };
                    return make(source, [&](const FigurePtr& so_far) {
                      runner->post(task.stop, [this, so_far] { present(so_far, {}); });
                    });
                  });
}

void AnalysisPanel::wait_for(std::initializer_list<Job*> jobs, const QString& why) {
  disconnect(following_);
  show_nothing(jobs, why);
}

void AnalysisPanel::show_nothing(std::initializer_list<Job*> jobs, const QString& why) {
  result_.reset();
  notes_->set_notes({});
  key_.clear();
  drawn_.reset();
  figure_.set(nullptr);
  present(nullptr, jobs, why);
}

// A long search must not hold up the page that the user has gone on to.
void AnalysisPanel::hideEvent(QHideEvent* event) {
  if (!event->spontaneous() && figure_.lane() < Lane::Sweep &&
      figure_.state() == Job::State::Running)
    wait_for({}, {});
}

}  // namespace residua::ui
