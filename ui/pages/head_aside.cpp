#include "ui/pages/head_aside.h"

#include <QCheckBox>

#include "ui/figures/attention_figures.h"
#include "ui/figures/score_figures.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/kept_controls.h"

namespace residua::ui {

HeadAside::HeadAside(Workbench& bench)
    : bench_(bench),
      score_(new AnalysisPanel(bench, "Why it looks there", "")),
      before_(new AnalysisPanel(bench, "Before", "The same head with no interventions.")),
      compares_(new QCheckBox(this)) {
  compares_->setAccessibleName("Compare with before");
  compares_->setChecked(true);
  compares_->hide();
  keep_in_views(compares_);
  addWidget(score_);
  addWidget(before_);
  before_->keep_name();
  QPushButton* more = make_button("More", "link");
  more->setToolTip("Open this score on the Paths page");
  connect(more, &QPushButton::clicked, this, [this] {
    Place place = bench_.navigator.place();
    place.page = Page::Paths;
    place.paths_tab = Place::Score;
    bench_.navigator.go(place);
  });
  score_->add_control(more);

  pending_.setSingleShot(true);
  const auto schedule = [this] { pending_.start(0); };
  connect(&pending_, &QTimer::timeout, this, &HeadAside::refresh);
  connect(&bench.prompt.job(), &Job::changed, this, schedule);
  connect(&bench.circuits, &CircuitStore::changed, this, schedule);
  connect(&bench.patterns, &PatternStore::options_changed, this, schedule);
  connect(&bench.prompt, &PromptStore::interventions_changed, this,
          [this] { compares_->setChecked(true); });
  connect(compares_, &QCheckBox::toggled, this, schedule);
  connect(&bench.navigator, &Navigator::moved, this, [this] {
    const Place& place = bench_.navigator.place();
    const std::pair cell(place.query, place.key);
    if (std::exchange(cell_, cell) != cell) compares_->setChecked(!place.query || !place.key);
    pending_.start(0);
  });
}

void HeadAside::refresh() {
  if (!isVisible()) return;
  const Place& place = bench_.navigator.place();
  const RunPtr run = bench_.prompt.run();
  setCurrentWidget(compares_->isChecked() && place.head && run && run->before ? before_ : score_);
  if (currentWidget() == before_) {
    const PatternsRequest request{{*place.head}, bench_.patterns.options()};
    before_->request(QString("%1 %2 %3")
                         .arg(qt(place.head->name()), key_of(request.options.weighting))
                         .arg(run->before->serial),
                     [request, plain = run->before](const WeightsSource&, const Task& task) {
                       return pattern_heatmap(
                           std::make_shared<const RunPatterns>(
                               RunPatterns{attention_patterns(*plain, request, task), plain}),
                           0, ColorScale::Curve::Linear);
                     });
    return;
  }
  if (!place.head || !place.query || !place.key || !run || *place.query >= run->length())
    return score_->wait_for({}, "Click a cell of the pattern to see what makes its score.");
  const ScoreRequest request{*place.head, *place.query, *place.key};
  score_->request_on_prompt(
      QString("%1 %2 %3").arg(qt(request.head.name())).arg(request.query).arg(request.key),
      [request](const PathSource& from, const Task&) {
        return score_lists(
            from, request,
            from.compared([&](const Trace& trace) { return score_breakdown(trace, request); }), 4);
      });
}

}  // namespace residua::ui
