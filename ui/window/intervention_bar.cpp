#include <QMenu>

#include "engine/analyses/request/task_options.h"
#include "engine/core/strings.h"
#include "engine/model/forward.h"
#include "ui/charts/painting.h"
#include "ui/widgets/controls.h"
#include "ui/window/parts.h"

namespace residua::ui {
namespace {

// More interventions than this share one chip, so that the bar stays a single line.
constexpr std::size_t kMostChips = 2;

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
    effect_->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    QPushButton* clear = make_button("Clear", "link");
    reference_->setToolTip(
        "The prompt's means and resampling are from this text. Without one, a mean is over the "
        "prompt, "
        "and resampling is from its tokens shuffled. A task uses its corrupt prompts.");
    reference_->setMaximumWidth(240);
    setLayout(make_row(10, {chips_, {reference_, 1}, {effect_, 2}, side_, clear}, 4));

    on_click(clear, this, [this] { bench_.prompt.set_interventions({}); });
    connect(reference_, &QLineEdit::textEdited, &bench.prompt, &PromptStore::set_reference);
    side_->on_choice([this](int index) { bench_.prompt.show_before(index == 0); });
    connect(&bench.prompt, &PromptStore::interventions_changed, this, &InterventionBar::show_chips);
    connect(&bench.prompt.job(), &Job::changed, this, &InterventionBar::show_effect);
    connect(&bench.task, &TaskStore::measured_changed, this, &InterventionBar::show_effect);
    connect(&bench.navigator, &Navigator::moved, this, &InterventionBar::show_effect);
    hide();
  }

 private:
  void remove(const std::vector<Intervention>& some) {
    std::vector<Intervention> list = bench_.prompt.interventions();
    for (const Intervention& each : some) std::erase(list, each);
    bench_.prompt.set_interventions(std::move(list));
  }

  QPushButton* make_chip(const Intervention& own) {
    QPushButton* chip = make_button(shortened(title_of(own), 28) + " ", "removable");
    chip->setAccessibleName("Remove: " + title_of(own));
    chip->setToolTip(literal_tooltip(chip->accessibleName()));
    chip->setLayoutDirection(Qt::RightToLeft);
    set_themed_icon(chip, bench_.appearance, "close");
    chip->setIconSize({10, 10});
    return on_click(chip, this, [this, own] { remove({own}); });
  }

  // Its menu removes any one of them, or all that are alike.
  QPushButton* make_shared_chip(const std::vector<Intervention>& list) {
    const std::vector<std::vector<Intervention>> groups = alike_in(list);
    QPushButton* chip =
        make_button(groups.size() == 1 ? shortened(title_of(list), 44)
                                       : qt(counted(std::ssize(list), "intervention")),
                    "chosen");
    chip->setAccessibleName("All the interventions");
    chip->setToolTip(literal_tooltip(
        qt(join(spell_briefly(list, bench_.models.current()->architecture()), "\n"))));
    chip->setMenu(new QMenu(chip));
    const auto offer = [this](QMenu* menu, const std::vector<Intervention>& some) {
      // Queued, since the menu goes with its chip.
      connect(
          menu->addAction("Remove: " + title_of(some)), &QAction::triggered, this,
          [this, some] { remove(some); }, Qt::QueuedConnection);
    };
    for (const std::vector<Intervention>& alike : groups) {
      QMenu* menu = alike.size() == 1 || groups.size() == 1
                        ? chip->menu()
                        : chip->menu()->addMenu(title_of(alike));
      if (alike.size() > 1) offer(menu, alike);
      for (const Intervention& each : alike) offer(menu, {each});
    }
    return chip;
  }

  void show_chips() {
    const std::vector<Intervention>& list = bench_.prompt.interventions();
    clear_layout(chips_);
    if (list.size() > kMostChips) chips_->addWidget(make_shared_chip(list));
    for (std::size_t i = 0; list.size() <= kMostChips && i < list.size(); ++i)
      chips_->addWidget(make_chip(list[i]));
    if (reference_->text() != bench_.prompt.reference())
      reference_->setText(bench_.prompt.reference());
    show_effect();
    setVisible(!list.empty());
  }

  QString effect_on_prompt() const {
    const RunPtr after = bench_.prompt.intervened();
    const RunPtr any = bench_.prompt.run();
    const bool is_settled = any && bench_.prompt.job().state() == Job::State::Idle;
    const Index skipped = !is_settled ? 0
                                      : std::ssize(bench_.prompt.interventions()) -
                                            (after ? std::ssize(after->interventions.list) : 0);
    const QString note = skipped > 0
                             ? qt("Not applied, since the prompt is no row of the task: " +
                                  counted(skipped, "intervention") + " at named positions     ")
                             : "";
    if (!after) return note.trimmed();
    return note + "Loss " + decimal(mean_loss(after->unchanged->token_losses), 3) + " → " +
           decimal(mean_loss(after->token_losses), 3) + "     Next " +
           likeliest(*after->unchanged) + " → " + likeliest(*after);
  }

  QString effect_on_task() const {
    const std::optional<Measurement>& measured = bench_.task.measured();
    if (!measured || !measured->is_changed || !bench_.task.task()) return {};
    return label_of(bench_.task.task()->metric) +
           qt(" " + mean_text({average(measured->clean).value}, 3) + " → " +
              mean_text(average(measured->after), 3) + "     Faithfulness " +
              mean_text(measured->faithfulness(), 2));
  }

  void show_effect() {
    const bool of_task = is_about_task(bench_.navigator.place().page);
    side_->set_current(bench_.prompt.shows_before() ? 0 : 1);
    reference_->setVisible(!of_task &&
                           Interventions{bench_.prompt.interventions()}.uses_reference());
    effect_->setText(of_task ? effect_on_task() : effect_on_prompt());
  }

  Workbench& bench_;
  QHBoxLayout* chips_ = make_row(4);
  QLineEdit* reference_ = make_field("Reference text", "Reference text");
  QLabel* effect_ = with_name("Effect of the interventions", new ElidedLabel(""));
  Segments* side_ = new Segments(
      "Shown run", {"Before", "After"},
      {"Every page shows the run with no interventions", "Every page shows the run with them"});
};

}  // namespace

QWidget* make_intervention_bar(Workbench& bench) { return new InterventionBar(bench); }

}  // namespace residua::ui
