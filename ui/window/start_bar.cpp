#include "ui/window/start_bar.h"

#include "ui/widgets/controls.h"

namespace residua::ui {
namespace {

void show_induction_circuit(Workbench& bench) {
  const HeadScores& scores = *bench.head_scores.scores();
  const HeadId head = scores.ranked(HeadScore::Induction).front();
  Place place = bench.navigator.place();
  place.select(head);
  place.partner = scores.previous_token_head(head.layer);
  place.page = Page::Composition;
  bench.navigator.go(place);
}

}  // namespace

StartBar::StartBar(Workbench& bench) {
  setProperty("role", "note");
  QPushButton* circuit = make_button("Show its induction circuit", "primary");
  QPushButton* tour = on_click(make_button("Take the tour"), this, &StartBar::tour_wanted);
  connect(&bench.views, &ViewKeeper::restored, this, &QWidget::hide);
  QPushButton* more = make_button("Other models, or a study…");
  QToolButton* dismiss = make_icon_button(bench.appearance, "close", "Hide this bar");
  auto* about = new ElidedLabel(
      "",
      "This small model comes with Residua: two attention-only layers, as in the Framework paper.");
  setLayout(make_row(8, {{about, 1}, circuit, tour, more, dismiss}, {12, 4, 6, 4}));
  on_click(circuit, this, [this, &bench] {
    show_induction_circuit(bench);
    hide();
  });
  on_click(more, this, [this] {
    hide();
    emit welcome_wanted();
  });
  on_click(dismiss, this, &QWidget::hide);
  connect(&bench.models, &ModelStore::current_changed, this, [this, &bench] {
    setVisible(!bench.views.is_busy() && bench.models.current() &&
               bench.models.current()->source.model == kFirstModel);
  });
  connect(&bench.navigator, &Navigator::moved, this, [this, &bench] {
    if (stands_alone(bench.navigator.place().page)) hide();
  });
  connect(&bench.head_scores, &HeadScoreStore::changed, circuit,
          [circuit, &bench] { circuit->setEnabled(bench.head_scores.scores() != nullptr); });
  circuit->setEnabled(false);
  hide();
}

}  // namespace residua::ui
