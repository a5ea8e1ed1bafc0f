#include "ui/window/start_bar.h"

#include "ui/widgets/controls.h"

namespace residua::ui {
namespace {

constexpr const char* kIntroduction =
    "This small model comes with Residua. It has two attention-only layers, as in “A Mathematical "
    "Framework for Transformer Circuits” (Elhage et al., 2021).";

// Returns what to say of it.
QString show_induction_circuit(Workbench& bench) {
  const HeadScores& scores = *bench.head_scores.scores();
  const HeadId head = scores.ranked(HeadScore::Induction).front();
  const HeadId earlier = scores.previous_token_head(head.layer);
  Place place = bench.navigator.place();
  place.select(head);
  place.partner = earlier;
  place.page = Page::Composition;
  bench.navigator.go(place);
  return QString(
             "%1 copies each token into the next position. %2 reads that in its keys (the K wire), "
             "so it "
             "attends to whatever followed the current token last time, and predicts it. Press "
             "“Cut this "
             "edge”, below, and the loss rises.")
      .arg(qt(earlier.label()), qt(head.label()));
}

}  // namespace

StartBar::StartBar(Workbench& bench) {
  setProperty("role", "note");
  QPushButton* circuit = make_button("Show its induction circuit", "primary");
  QPushButton* tour = on_click(make_button("Take the tour"), this, &StartBar::tour_wanted);
  connect(&bench.views, &ViewKeeper::restored, this, &QWidget::hide);
  QPushButton* more = make_button("Other models, or a study…");
  QToolButton* dismiss = make_icon_button(bench.appearance, "close", "Hide this bar");
  QLabel* about = make_paragraph(kIntroduction, "");
  setLayout(make_row(8, {{about, 1}, circuit, tour, more, dismiss}, {12, 3, 6, 3}));
  on_click(circuit, this, [&bench, about, circuit, more] {
    about->setText(show_induction_circuit(bench));
    circuit->hide();
    more->hide();
  });
  on_click(more, this, [this] {
    hide();
    emit welcome_wanted();
  });
  on_click(dismiss, this, &QWidget::hide);
  connect(&bench.models, &ModelStore::current_changed, this, [this, &bench, about, circuit, more] {
    about->setText(kIntroduction);
    circuit->show();
    more->show();
    setVisible(!bench.views.is_busy() && bench.models.current() &&
               bench.models.current()->source.model == kFirstModel);
  });
  connect(&bench.navigator, &Navigator::moved, this, [this, &bench, circuit] {
    const Page page = bench.navigator.place().page;
    // The explanation of the circuit belongs to the page that shows it.
    if (stands_alone(page) || (circuit->isHidden() && page != Page::Composition)) hide();
  });
  connect(&bench.head_scores, &HeadScoreStore::changed, circuit,
          [circuit, &bench] { circuit->setEnabled(bench.head_scores.scores() != nullptr); });
  circuit->setEnabled(false);
  hide();
}

}  // namespace residua::ui
