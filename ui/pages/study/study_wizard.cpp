#include <QCheckBox>
#include <QComboBox>
#include <QDir>
#include <QFormLayout>
#include <QRandomGenerator>
#include <QSpinBox>
#include <QStackedWidget>

#include "engine/core/strings.h"
#include "engine/core/system.h"
#include "engine/study/scan_arms.h"
#include "engine/units/spaces/registry.h"
#include "ui/pages/study/arm_list.h"
#include "ui/pages/study/parts.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/corpus_field.h"
#include "ui/widgets/file_dialogs.h"

namespace residua::ui {
namespace {

constexpr std::array kSteps{"1 of 3: the models to compare", "2 of 3: the sample and the task",
                            "3 of 3: the raters"};
// The tasks and their hints are in the order in which they are offered.
constexpr std::array kOfferedTasks{study::TaskKind::Rating, study::TaskKind::Spectrum,
                                   study::TaskKind::Intruder};
constexpr std::array kTaskHints{
    "The SoLU paper's: does one rule explain 80% of a neuron's strongest firings?",
    "Raters state a rule, then test it on examples from every level of activation.",
    "Raters pick the one snippet in five on which the neuron is silent. It has a right answer."};

QFormLayout* form_on(QWidget* widget) {
  auto* form = new QFormLayout(widget);
  form->setContentsMargins(0, 0, 0, 0);
  form->setVerticalSpacing(8);
  return form;
}

template <class Field>
Field* add_field(QFormLayout* form, const QString& name, Field* field) {
  field->setAccessibleName(name);
  form->addRow(name, field);
  return field;
}

QSpinBox* add_number(QFormLayout* form, const QString& name, int least, int most, Index value,
                     const QString& suffix = {}) {
  auto* box = new QSpinBox;
  box->setRange(least, most);
  box->setValue(static_cast<int>(value));
  box->setSuffix(suffix);
  box->setGroupSeparatorShown(true);
  return add_field(form, name, box);
}

QCheckBox* add_choice(QFormLayout* form, const QString& text) {
  auto* box = new QCheckBox(text);
  form->addRow("", box);
  return box;
}

QString unused_name() {
  for (int i = 1;; ++i) {
    QString path = QDir::home().filePath(QString("study-%1.study").arg(i));
    if (!QFileInfo::exists(path)) return path;
  }
}

/// Three steps to a plan, with the SoLU paper's values as defaults.
class StudyWizard final : public QDialog {
 public:
  StudyWizard(Workbench& bench, QWidget* parent) : QDialog(parent), bench_(bench) {
    setWindowTitle("New blinded study");
    resize(720, 560);
    steps_->addWidget(make_arms_step());
    steps_->addWidget(make_sample_step());
    steps_->addWidget(make_raters_step());
    const std::string index = bench.neurons.index() ? bench.neurons.index()->path().string() : "";
    arms_->add({.index = !index.empty() || !bench.models.current()
                             ? index
                             : bench.models.current()->source.model});
    arms_->add();

    QHBoxLayout* buttons = make_row(8, {make_cancel_button(this), Stretch{}, back_, next_});
    setLayout(make_column(12, {heading_, {steps_, 1}, forecast_, problem_, buttons}, 18));
    next_->setDefault(true);
    on_click(back_, this, [this] { go_to(steps_->currentIndex() - 1); });
    on_click(next_, this, &StudyWizard::advance);
    connect(arms_, &ArmList::changed, this, &StudyWizard::refresh);
    connect(raters_, &QLineEdit::textChanged, this, &StudyWizard::refresh);
    for (QSpinBox* box : {neurons_, overlap_, seconds_})
      connect(box, &QSpinBox::valueChanged, this, &StudyWizard::refresh);
    task_->on_choice([this] { refresh(); });
    // It only hides while the study is made, so that a refusal costs nothing that was typed.
    connect(this, &QDialog::rejected, this, &QObject::deleteLater);
    connect(&bench.study.creating(), &Job::changed, this, [this] {
      const Job& job = bench_.study.creating();
      if (isVisible() || job.state() == Job::State::Running) return;
      if (!job.error()) return deleteLater();
      go_to(0);
      problem_->setText(job.error()->what());
      problem_->show();
      open();
    });
    go_to(0);
  }

  void propose(const study::Plan& plan, const QStringList& corpus, int tokens) {
    arms_->set(plan.arms);
    neurons_->setValue(static_cast<int>(plan.neurons));
    raters_->setText(qt(join(plan.raters, ", ")));
    corpus_->set_paths(corpus);
    tokens_->setValue(tokens);
    refresh();
  }

 private:
  QWidget* make_arms_step() {
    auto* scroll = new QScrollArea;
    scroll->setFrameShape(QFrame::NoFrame);
    scroll->setWidgetResizable(true);
    scroll->setWidget(arms_);
    scan_ = new QWidget;
    QFormLayout* form = form_on(scan_);
    to_scan_ = make_paragraph({}, "");
    form->addRow(to_scan_);
    corpus_ = new CorpusField("Text to scan");
    form->addRow("Text", corpus_);
    tokens_ = add_number(form, "Most tokens", 1000, 2'000'000'000, 1'000'000);
    whole_words_ = new QCheckBox("Shade whole words, so that the models' tokenizers may differ");
    QLabel* about = make_paragraph(
        "Each arm is one model, and all are scanned on the same text. Sizes are optional.");
    return make_box(make_column(10, {about, {scroll, 1}, scan_, whole_words_}));
  }

  QWidget* make_sample_step() {
    const study::Plan paper;
    auto* step = new QWidget;
    QFormLayout* form = form_on(step);
    task_ = add_field(form, "Task", new Segments("Task", {"Rating", "Spectrum", "Intruder"}));
    task_hint_ = make_label({}, "hint");
    form->addRow("", task_hint_);
    neurons_ = add_number(form, "Neurons for each arm", 1, study::kMostItems, paper.neurons);
    layers_ = add_field(form, "Layers", new QLineEdit);
    layers_->setPlaceholderText("All, or such as 0, 3-5");
    dead_ = add_number(form, "Dead if positive in under", 1, 20, paper.least_windows, " windows");
    before_ = add_number(form, "Shown before the peak", 0, 127, paper.tokens_before, " tokens");
    after_ = add_number(form, "Shown after it", 0, 16, paper.tokens_after, " tokens");
    like_training_ = add_field(form, "The text is", new QComboBox);
    like_training_->addItems({"Not known to be like the training data or unlike it",
                              "Like the training data", "Unlike the training data"});
    // A new one each time, or a study would draw the neurons that its pilot has unblinded.
    seed_ =
        add_number(form, "Seed", 0, 2'000'000'000, QRandomGenerator::global()->bounded(1'000'000));
    space_ = add_field(form, "Units", new QComboBox);
    space_->setToolTip("The paper rates neurons, which for SoLU are read before their LayerNorm");
    for (const UnitSpace* space : all_spaces())
      space_->addItem(qt(space->traits().label), qt(space->traits().key));
    return step;
  }

  QWidget* make_raters_step() {
    auto* step = new QWidget;
    QFormLayout* form = form_on(step);
    raters_ = add_field(form, "Raters", new QLineEdit("Rater A, Rater B, Rater C"));
    form->addRow("", make_label("Names, with commas between them. You can be one.", "hint"));
    overlap_ = add_number(form, "Raters for each neuron", 0, study::kMostRaters, 0);
    overlap_->setSpecialValueText("All");
    seconds_ =
        add_number(form, "Guide for one item", 5, 3600, study::Plan().guide_seconds, " seconds");
    guess_ = add_choice(form, "Ask raters to guess the arm, to measure the blinding");
    file_ = with_name("Save as", new QLineEdit(unused_name()));
    QPushButton* choose = make_button("Choose…");
    choose->setAutoDefault(false);
    on_click(choose, this, [this] {
      ask_for_paths(
          this, "Save the study as", Wanted::NewFile,
          [this](const QStringList& paths) { file_->setText(paths[0]); }, file_->text());
    });
    form->addRow("Save as", make_row(6, {{file_, 1}, choose}));
    form->addRow(
        "", make_label("The plan is then frozen. This file holds the key: whoever has it, or the\n"
                       "models, can unblind themselves by going looking.",
                       "hint"));
    return step;
  }

  study::Plan plan() const {
    study::Plan plan;
    plan.arms = arms_->arms();
    for (const QString& name : raters_->text().split(',')) {
      if (!name.trimmed().isEmpty()) plan.raters.push_back(name.trimmed().toStdString());
    }
    if (!layers_->text().trimmed().isEmpty()) {
      const auto layers = parse_indices(layers_->text().toStdString(), 1 << 12);
      if (!layers) throw Error("The layers cannot be read", "Write them as 0, 3-5");
      plan.layers = *layers;
    }
    plan.neurons = neurons_->value();
    plan.space = space_->currentData().toString().toStdString();
    plan.least_windows = dead_->value();
    plan.tokens_before = before_->value();
    plan.tokens_after = after_->value();
    plan.overlap = overlap_->value();
    plan.task = kOfferedTasks.at(task_->current());
    plan.guide_seconds = seconds_->value();
    plan.whole_words = whole_words_->isChecked();
    plan.asks_guess = guess_->isChecked();
    if (like_training_->currentIndex() > 0)
      plan.like_training_data = like_training_->currentIndex() == 1;
    plan.seed = seed_->value();
    return plan;
  }

  void refresh() try {
    problem_->hide();
    task_hint_->setText(kTaskHints.at(task_->current()));
    const study::Plan now = plan();
    const Index models = std::ranges::count_if(now.arms, study::needs_scan);
    scan_->setVisible(models > 0);
    to_scan_->setText(qt(counted(models, "arm")) + (models == 1 ? " has" : " have") +
                      " no index yet, and will be scanned. " +
                      (models < std::ssize(now.arms)
                           ? "Leave the text empty to use that of the others."
                           : "A million tokens or more is best."));
    forecast_->setText(qt(now.forecast()));
  } catch (const Error&) {
    // Half-typed. Next says what is wrong.
    forecast_->clear();
  }

  void go_to(int step) {
    steps_->setCurrentIndex(step);
    heading_->setText(QString("Step ") + kSteps.at(step));
    back_->setEnabled(step > 0);
    next_->setText(step == 2 ? "Create the study" : "Next");
    forecast_->setVisible(step > 0);
    refresh();
  }

  void advance() try {
    const study::Plan made = plan();
    const CorpusRequest corpus{
        scan_->isHidden() ? std::vector<std::string>() : corpus_->paths(), {}, tokens_->value()};
    if (made.arms.empty()) throw Error("Give at least one arm", "");
    if (corpus.paths.empty() && std::ranges::all_of(made.arms, study::needs_scan))
      throw Error("Choose the text to scan the models on", "");
    if (steps_->currentIndex() < 2) return go_to(steps_->currentIndex() + 1);
    made.validate();
    const fs::path file = expand_path(file_->text().toStdString());
    study::Study::check_name(file);
    bench_.study.create(file, made, corpus);
    accept();
  } catch (const Error& error) {
    problem_->setText(error.what());
    problem_->show();
  }

  Workbench& bench_;
  QStackedWidget* steps_ = new QStackedWidget;
  QLabel* heading_ = make_label({}, "heading");
  QLabel* forecast_ = with_name("Forecast", make_paragraph({}));
  QLabel* problem_ = make_paragraph({}, "warning");
  QPushButton* back_ = make_button("Previous");
  QPushButton* next_ = make_button("Next", "primary");
  ArmList* arms_ = new ArmList;
  QWidget* scan_ = nullptr;
  QLabel* to_scan_ = nullptr;
  CorpusField* corpus_ = nullptr;
  Segments* task_ = nullptr;
  QLabel* task_hint_ = nullptr;
  QSpinBox *tokens_{}, *neurons_{}, *dead_{}, *before_{}, *after_{}, *seed_{}, *overlap_{},
      *seconds_{};
  QLineEdit *layers_{}, *raters_{}, *file_{};
  QCheckBox *whole_words_{}, *guess_{};
  QComboBox *like_training_{}, *space_{};
};

}  // namespace

void ask_for_new_study(Workbench& bench, QWidget* parent) {
  (new StudyWizard(bench, parent))->open();
}

void propose_study(Workbench& bench, QWidget* parent, const study::Plan& plan,
                   const QStringList& corpus, int tokens) {
  auto* wizard = new StudyWizard(bench, parent);
  wizard->propose(plan, corpus, tokens);
  wizard->open();
}

}  // namespace residua::ui
