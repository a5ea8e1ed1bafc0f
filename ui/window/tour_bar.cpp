#include "ui/window/tour_bar.h"

#include <QDir>

#include "engine/analyses/request/command_line.h"
#include "engine/core/strings.h"
#include "engine/core/system.h"
#include "ui/state/examples.h"
#include "ui/state/recent_models.h"
#include "ui/window/tour_steps.h"

namespace residua::ui {
namespace {

constexpr Index kTourTokens = 100'000;

constexpr int kLastTourStep = kTourSteps.size() - 1;
constexpr HeadId kTourHead{1, 3};

Request request_of_step(const TourStep& step) {
  std::vector<std::string> words = words_of(step.command);
  std::ranges::replace(words, std::string("%"), std::string(kRepeatedWords));
  return Request::from_words(words);
}

bool is_used_by_tour(const OpenRequest& source) {
  return std::ranges::any_of(kTourSteps, [&](const TourStep& step) {
    return *step.command != 0 && request_of_step(step).inputs.open == source;
  });
}

}  // namespace

TourBar::TourBar(Workbench& bench) : bench_(bench) {
  setProperty("role", "note");
  setAccessibleName("Tour");

  QToolButton* close = make_icon_button(bench.appearance, "close", "End the tour");
  QVBoxLayout* words = make_column(1, {title_, text_});
  setLayout(make_row(8, {{words, 1}, offer_, back_, next_, close}, {12, 6, 6, 6}));
  next_->setAutoDefault(true);
  on_click(back_, this, [this] { go_to(step_ - 1); });
  on_click(next_, this, [this] { step_ == kLastTourStep ? end() : go_to(step_ + 1); });
  on_click(close, this, [this] { end(); });
  on_click(offer_, this, [this] {
    if (kTourSteps.at(step_).offer == TourStep::Offer::Export) return emit export_wanted();
    end([this] { emit rating_wanted(); });
  });
  hide();
}

void TourBar::start() {
  if (!before_) {
    before_ = {bench_.views.bookmark(), {}, recent_models()};
    for (const ModelPtr& open : bench_.models.all()) before_->open.push_back(open->source);
    emit started();
  }
  show();
  go_to(0);
}

void TourBar::end(const std::function<void()>& then) {
  if (!before_) return;
  const Before before = *std::exchange(before_, std::nullopt);
  hide();
  bench_.neurons.drop_temporary_scan();
  // A model that a step is still opening would otherwise arrive after the tour.
  if (is_used_by_tour(bench_.models.last_request())) bench_.models.opening().drop();
  bench_.views.return_to(
      before.bookmark, [this, before] { close_own_models(before); },
      [this, then] {
        emit ended();
        if (then) then();
      });
}

// Any model that the user opened meanwhile stays open, and among the recent ones.
void TourBar::close_own_models(const Before& before) {
  set_recent_models(before.recent);
  for (const ModelPtr& open : std::vector(bench_.models.all())) {
    if (std::ranges::count(before.open, open->source) > 0) continue;
    is_used_by_tour(open->source) ? bench_.models.close(open) : remember_model(open->source);
  }
}

void TourBar::go_to(int step) {
  step_ = step;
  const TourStep& now = kTourSteps.at(step);
  title_->setText(QString("%1 of %2.  %3").arg(step + 1).arg(kTourSteps.size()).arg(now.title));
  text_->setText(now.text);
  offer_->setText(now.offer == TourStep::Offer::Export ? "Export this figure…"
                                                       : "Rate some neurons");
  offer_->setVisible(now.offer != TourStep::Offer::Nothing);
  back_->setEnabled(step > 0);
  next_->setText(step == kLastTourStep ? "Finish" : "Next");
  if (*now.command == 0) return bench_.views.restore({.place = {.page = Page::Study}});
  bench_.views.show(request_of_step(now), {}, [this] { arrive(); });
}

void TourBar::arrive() {
  Place place = bench_.navigator.place();
  if (place.page == Page::Neurons) {
    place.neuron_tab = NeuronTab::Strongest;
  } else {
    place.select(kTourHead);
  }
  bench_.navigator.amend(place);
  // The task's bar would take room from the steps that do not use it.
  if (!is_about_task(place.page)) bench_.task.return_to({});
  scan_if_needed();
  next_->setFocus();
}

void TourBar::scan_if_needed() {
  if (bench_.navigator.place().page != Page::Neurons || bench_.neurons.index() ||
      bench_.neurons.scanning().state() == Job::State::Running)
    return;
  const fs::path folder = user_cache_folder() / "residua" / "tour";
  QDir().mkpath(qt(folder.string()));
  ScanRequest request{.corpus = {.max_tokens = kTourTokens},
                      .index = folder / (bench_.models.current()->source.model + ".index"),
                      .overwrite = true};
  for (const QString& path : text_on_this_machine())
    request.corpus.paths.push_back(path.toStdString());
  bench_.neurons.scan_temporarily(request);
}

}  // namespace residua::ui
