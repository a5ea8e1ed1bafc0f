#include "engine/core/strings.h"
#include "engine/model/forward.h"
#include "ui/charts/painting.h"
#include "ui/widgets/controls.h"
#include "ui/window/parts.h"

namespace residua::ui {
namespace {

constexpr int kChipsInRow = 3;

QString likeliest(const PromptRun& run) {
  const Prediction& next = run.predictions.back().front();
  return "“" + shortened(qt(token_label(run.model->vocabulary.text_of(next.id))), 12) + "” " +
         decimal(100 * std::exp(next.log_prob), 1) + "%";
}

/// The active interventions as chips, and what they do to the prompt. Hidden while there are none.
class InterventionBar final : public QFrame {
 public:
  explicit InterventionBar(Workbench& bench) : bench_(bench) {
    setAccessibleName("Interventions");
    setProperty("role", "note");
    chips_->setSpacing(4);
    effect_->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    QPushButton* clear = make_button("Clear", "link");
    QHBoxLayout* row = make_row(10, {chips_, {effect_, 1}, side_, clear});
    setLayout(make_column(4, {row, reference_}, 4));

    on_click(clear, this, [this] { bench_.prompt.set_interventions({}); });
    connect(reference_, &QLineEdit::textEdited, &bench.prompt, &PromptStore::set_reference);
    side_->on_choice([this](int index) { bench_.prompt.show_before(index == 0); });
    connect(&bench.prompt, &PromptStore::interventions_changed, this, &InterventionBar::show_chips);
    connect(&bench.prompt.job(), &Job::changed, this, &InterventionBar::show_effect);
    hide();
  }

 private:
  void show_chips() {
    const std::vector<Intervention>& list = bench_.prompt.interventions();
    clear_layout(chips_);
    for (int i = 0; i < std::ssize(list); ++i) {
      QPushButton* chip = make_button(shortened(title_of(list[i]), 34) + " ", "removable");
      chip->setAccessibleName("Remove: " + title_of(list[i]));
      chip->setToolTip(literal_tooltip(chip->accessibleName()));
      chip->setLayoutDirection(Qt::RightToLeft);
      set_themed_icon(chip, bench_.appearance, "close");
      chip->setIconSize({10, 10});
      on_click(chip, this, [this, own = list[i]] { bench_.prompt.toggle(own); });
      chips_->addWidget(chip, i / kChipsInRow, i % kChipsInRow);
    }
    if (reference_->text() != bench_.prompt.reference())
      reference_->setText(bench_.prompt.reference());
    reference_->setVisible(Interventions{list}.uses_reference());
    setVisible(!list.empty());
  }

  void show_effect() {
    side_->set_current(bench_.prompt.shows_before() ? 0 : 1);
    const RunPtr after = bench_.prompt.intervened();
    effect_->setText(!after
                         ? QString()
                         : "Loss " + decimal(mean_loss(after->unchanged->token_losses), 3) + " → " +
                               decimal(mean_loss(after->token_losses), 3) + "     Next " +
                               likeliest(*after->unchanged) + " → " + likeliest(*after));
  }

  Workbench& bench_;
  QGridLayout* chips_ = new QGridLayout;
  QLineEdit* reference_ = make_field("Reference text",
                                     "Reference text. Without one, a mean is over the prompt, and "
                                     "resampling is from its tokens shuffled.");
  QLabel* effect_ = with_name("Effect of the interventions", new ElidedLabel(""));
  Segments* side_ = new Segments(
      "Shown run", {"Before", "After"},
      {"Every page shows the run with no interventions", "Every page shows the run with them"});
};

}  // namespace

QWidget* make_intervention_bar(Workbench& bench) { return new InterventionBar(bench); }

}  // namespace residua::ui
