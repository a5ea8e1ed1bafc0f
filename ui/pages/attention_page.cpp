#include "ui/pages/attention_page.h"

#include <QCheckBox>
#include <QStackedWidget>

#include "ui/figures/attention_figures.h"
#include "ui/figures/prediction_figures.h"
#include "ui/pages/head_aside.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/figure_panel.h"
#include "ui/widgets/head_chips.h"
#include "ui/widgets/kept_controls.h"

namespace residua::ui {

AttentionPage::AttentionPage(Workbench& bench)
    : bench_(bench),
      tab_(new Segments("View", {"All heads", "One head", "Predictions"})),
      weighting_(new Segments(
          "Weighting", {"Raw", "Value-weighted", "Output-weighted"},
          {"The attention pattern itself", "Attention times the length of the key's value vector",
           "Attention times the length of what the key would write"})),
      direction_(new Segments("Direction", {"From", "To"},
                              {"Where the token looks", "Which tokens look at it"})),
      square_root_(new QCheckBox("Boost faint")),
      chips_(new HeadChips(bench)),
      stack_(new QStackedWidget),
      grid_(new FigurePanel(bench, "All heads")),
      head_(new FigurePanel(bench, "One head")),
      losses_(new FigurePanel(bench, "Loss on each token")),
      predictions_(new FigurePanel(bench, "Next token")),
      predictions_before_(new FigurePanel(bench, "Before")),
      text_(new FigurePanel(bench, "Text")) {
  square_root_->setAccessibleName(square_root_->text());
  for (QWidget* control : std::array<QWidget*, 4>{tab_, weighting_, direction_, square_root_})
    keep_in_views(control);
  grid_->canvas().open_on_click();
  grid_->set_hint(
      "In each tile, a row is a token looking back. Click to enlarge, Ctrl-click to overlay on "
      "the text, scroll to zoom.");
  head_->set_hint(
      "Each row shows where one token looks. Scroll to zoom, click a cell to explain it.");
  losses_->set_hint("High where the model was surprised.");
  predictions_->set_hint("Follows the token under the pointer.");
  text_->add_control(chips_);
  text_->add_control(direction_);

  // In the order of AttentionTab.
  stack_->addWidget(grid_);
  stack_->addWidget(make_splitter(Qt::Horizontal, {{head_, 62}, {new HeadAside(bench), 38}}));
  stack_->addWidget(make_splitter(
      Qt::Horizontal, {{losses_, 500}, {predictions_before_, 400}, {predictions_, 400}}));
  predictions_before_->set_hint("With no interventions.");
  predictions_before_->keep_name();
  QVBoxLayout* column = make_column(8);
  column->addLayout(make_toolbar());
  column->addWidget(make_splitter(Qt::Vertical, {{stack_, 510}, {text_, 140}}), 1);
  setLayout(column);

  direction_->on_choice([this] { draw_focus(); });
  connect(&bench.navigator, &Navigator::moved, this, &AttentionPage::follow_place);
  connect(&bench.navigator, &Navigator::hovered, this, &AttentionPage::draw_focus);
  connect(&bench.patterns.thumbnails(), &Job::changed, this, &AttentionPage::draw_grid);
  connect(&bench.patterns.selected(), &Job::changed, this, [this] {
    if (bench_.patterns.selected().state() == Job::State::Running && head_->canvas().figure())
      return;
    draw_head();
    draw_focus();
  });
  connect(&bench.prompt.job(), &Job::changed, this, [this] {
    // The old figures stay until the new run has ended.
    if (bench_.prompt.job().state() == Job::State::Running && bench_.prompt.run()) return;
    draw_losses();
    draw_focus();
    if (bench_.prompt.run()) return;
    draw_grid();
    draw_head();
  });
  follow_place();
}

QLayout* AttentionPage::make_toolbar() {
  tab_->on_choice([this](int index) {
    Place place = bench_.navigator.place();
    place.attention_tab = static_cast<AttentionTab>(index);
    bench_.navigator.go(place);
  });
  weighting_->on_choice([this](int index) {
    bench_.patterns.set_options({static_cast<Weighting>(index), bench_.patterns.options().folded});
  });
  square_root_->setToolTip("Colour by the square root, so that weak attention shows");
  connect(square_root_, &QCheckBox::toggled, this, [this] {
    draw_grid();
    draw_head();
    draw_focus();
  });
  QHBoxLayout* row = make_row(12);
  row->addWidget(tab_);
  row->addStretch();
  row->addWidget(square_root_);
  row->addWidget(weighting_);
  return row;
}

ColorScale::Curve AttentionPage::curve() const {
  return square_root_->isChecked() ? ColorScale::Curve::SquareRoot : ColorScale::Curve::Linear;
}

void AttentionPage::follow_place() {
  const Place& place = bench_.navigator.place();
  tab_->set_current(static_cast<int>(place.attention_tab));
  stack_->setCurrentIndex(static_cast<int>(place.attention_tab));
  for (QWidget* control : std::array<QWidget*, 4>{weighting_, square_root_, chips_, direction_}) {
    control->setVisible(place.attention_tab != AttentionTab::Predictions);
  }
  text_->set_hint(place.attention_tab == AttentionTab::Predictions || !place.head
                      ? "Strongly shaded tokens were harder to predict."
                      : "Hover over a token to shade its attention; click to keep it. Click a "
                        "head's chip to see that head alone.");
  if (place.head != drawn_head_) draw_head();
  draw_focus();
}

void AttentionPage::draw_grid() {
  Computed<RunPatterns>& thumbnails = bench_.patterns.thumbnails();
  if (thumbnails.state() == Job::State::Running && thumbnails.value()) return;
  grid_->present(thumbnails.value() ? pattern_grid(thumbnails.value(), curve()) : nullptr,
                 {&bench_.prompt.job(), &thumbnails});
}

void AttentionPage::draw_head() {
  Computed<RunPatterns>& selected = bench_.patterns.selected();
  const PatternsPtr& patterns = selected.value();
  drawn_head_ = bench_.navigator.place().head;
  if (!patterns || !drawn_head_) {
    head_->present(nullptr, {&bench_.prompt.job(), &selected},
                   "Click a head on the model map to see its pattern.");
    return;
  }
  const auto found = std::ranges::find(patterns->heads, *drawn_head_, &HeadPattern::head);
  if (found == patterns->heads.end()) return;  // It is on its way.
  head_->present(pattern_heatmap(patterns, found - patterns->heads.begin(), curve()), {});
}

void AttentionPage::draw_losses() {
  const RunPtr run = bench_.prompt.run();
  losses_->present(run && run->length() > 1 ? token_loss_chart(run) : nullptr,
                   {&bench_.prompt.job()}, "One token has no loss: nothing comes before it.");
}

void AttentionPage::draw_focus() {
  const Navigator& navigator = bench_.navigator;
  const Place& place = navigator.place();
  const RunPtr run = bench_.prompt.run();
  const bool predicting = place.attention_tab == AttentionTab::Predictions;
  predictions_->present(
      run && predicting ? prediction_bars(run, navigator.focus(run->length())) : nullptr,
      {&bench_.prompt.job()});

  const bool compares = run && run->before && predicting;
  predictions_before_->setVisible(compares);
  predictions_before_->present(
      compares ? prediction_bars(run->before, navigator.focus(run->length())) : nullptr, {});

  const PatternsPtr& patterns = bench_.patterns.selected().value();
  if (!run || predicting || !patterns) {
    text_->present(run ? loss_text(bench_.prompt.flow()) : nullptr, {});
    return;
  }
  const bool current = patterns->run == run &&
                       std::ranges::equal(patterns->heads, place.heads, {}, &HeadPattern::head);
  if (!current) return;
  const bool incoming = direction_->current() == 1;
  AttentionText view{.focus = navigator.focus(run->length(), incoming),
                     .direction = incoming ? AttentionText::Direction::Incoming
                                           : AttentionText::Direction::Outgoing,
                     .isolated = place.isolated ? place.head : std::nullopt,
                     .curve = curve()};
  for (const HeadId id : place.heads) view.colors.push_back(navigator.color_of(id));
  text_->present(attention_text(bench_.prompt.flow(), patterns, view), {});
}

}  // namespace residua::ui
