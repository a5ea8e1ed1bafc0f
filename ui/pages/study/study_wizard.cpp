#include <QStackedWidget>

#include "engine/study/forecast.h"
#include "engine/units/spaces/registry.h"
#include "ui/pages/study/parts.h"
#include "ui/pages/study/wizard_steps.h"
#include "ui/widgets/controls.h"

namespace residua::ui {
namespace {

constexpr std::array kSteps{"the models to compare", "the task", "the hypothesis and the sample",
                            "the raters"};
constexpr int kLastStep = kSteps.size() - 1;

// The open index or model, if it has neurons.
std::string first_source(Workbench& bench) {
  if (const IndexPtr index = bench.neurons.index(); index && index->info().find(kNeuronSpace))
    return index->path();
  const auto& model = bench.models.current();
  return model && space_named(kNeuronSpace).is_in(model->architecture()) ? model->source.model : "";
}

/// Four steps to a plan, with the SoLU paper's values as defaults.
class StudyWizard final : public QDialog {
 public:
  StudyWizard(Workbench& bench, QWidget* parent)
      : QDialog(parent),
        store_(bench.study),
        steps_{make_arms_step(first_source(bench)), make_sample_step(), make_hypothesis_step(),
               make_raters_step()} {
    setWindowTitle("New blinded study");
    resize(800, 600);
    for (WizardStep* step : steps_) {
      stack_->addWidget(step);
      connect(step, &WizardStep::changed, this, &StudyWizard::refresh);
    }
    stack_->addWidget(make_box(make_column(0, {advice_, Stretch{}})));
    QHBoxLayout* buttons = make_row(8, {make_cancel_button(this), Stretch{}, back_, keep_, next_});
    setLayout(make_column(12, {heading_, {stack_, 1}, forecast_, problem_, buttons}, 18));
    next_->setDefault(true);
    on_click(back_, this, [this] { go_to(stack_->currentIndex() - 1); });
    on_click(next_, this, [this] {
      if (is_advising()) std::ranges::for_each(steps_, &WizardStep::use_peak);
      advance();
    });
    on_click(keep_, this, &StudyWizard::advance);
    // It only hides while the study is made, so that a refusal costs nothing that was typed.
    connect(this, &QDialog::rejected, this, &QObject::deleteLater);
    connect(&store_, &StudyStore::opened, this, [this] {
      if (store_.current()->study.path() == file_) deleteLater();
    });
    connect(&store_, &StudyStore::shading_leaks, this, &StudyWizard::advise);
    connect(&store_.creating(), &Job::changed, this, [this] {
      const Job& job = store_.creating();
      if (isVisible()) return;
      if (job.state() == Job::State::Cancelled) return deleteLater();
      if (!job.error()) return;
      open();
      go_to(0);
      complain(*job.error());
    });
    go_to(0);
  }

 private:
  bool is_advising() const { return stack_->currentIndex() > kLastStep; }

  // From the steps up to `last`.
  StudyDraft draft(int last) const {
    StudyDraft draft;
    for (int i = 0; i <= last; ++i) steps_.at(i)->fill(draft);
    return draft;
  }

  void refresh() try {
    problem_->hide();
    const StudyDraft now = draft(kLastStep);
    for (WizardStep* step : steps_) step->follow(now);
    forecast_->setText(qt(forecast_of(now.whole_plan())));
  } catch (const Error&) {
    // Half-typed. Next says what is wrong.
    forecast_->clear();
  }

  void go_to(int step) {
    stack_->setCurrentIndex(step);
    heading_->setText(
        is_advising()
            ? "The shading gives the arm away"
            : QString("Step %1 of %2: %3").arg(step + 1).arg(kSteps.size()).arg(kSteps.at(step)));
    back_->setEnabled(step > 0);
    keep_->setVisible(is_advising());
    next_->setText(is_advising()       ? "Shade only the peak"
                   : step == kLastStep ? "Create the study"
                                       : "Next");
    forecast_->setVisible(step > 1 && !is_advising());
    refresh();
  }

  void advise(const QString& finding) {
    if (isVisible()) return;
    advice_->setText(finding +
                     "\n\nA rater who notices this knows each item's arm without reading it. We "
                     "recommend marking only the strongest token of each snippet. If you keep the "
                     "graded shading, the report will say that the display told the arms apart.\n\n"
                     "The study has not been saved yet. Either way, nothing is scanned again.");
    open();
    go_to(kLastStep + 1);
  }

  void complain(const Error& error) {
    problem_->setText(error.what());
    problem_->show();
  }

  void advance() try {
    const int last = std::min(stack_->currentIndex(), kLastStep);
    StudyDraft made = draft(last);
    for (int i = 0; i <= last; ++i) steps_.at(i)->check(made);
    if (last < kLastStep) return go_to(last + 1);
    store_.create(
        made.file, made.whole_plan(), made.corpus,
        is_advising() ? StudyStore::IfShadingLeaks::GoOn : StudyStore::IfShadingLeaks::Ask);
    file_ = fs::absolute(made.file);
    accept();
  } catch (const Error& error) {
    complain(error);
  }

  StudyStore& store_;
  std::array<WizardStep*, kSteps.size()> steps_;
  fs::path file_;  // of the study that is being made
  QStackedWidget* stack_ = new QStackedWidget;
  QLabel* heading_ = make_label({}, "heading");
  QLabel* advice_ = make_paragraph({}, "prose");
  QLabel* forecast_ = with_name("Forecast", make_paragraph({}));
  QLabel* problem_ = make_paragraph({}, "warning");
  QPushButton* back_ = make_button("Previous");
  QPushButton* keep_ = make_button("Keep the graded shading");
  QPushButton* next_ = make_button("Next", "primary");
};

}  // namespace

void ask_for_new_study(Workbench& bench, QWidget* parent) {
  (new StudyWizard(bench, parent))->open();
}

}  // namespace residua::ui
