#include "ui/pages/study/wizard_steps.h"

#include <QCheckBox>
#include <QComboBox>
#include <QDir>
#include <QFormLayout>
#include <QPlainTextEdit>
#include <QRandomGenerator>
#include <QSpinBox>

#include "engine/core/strings.h"
#include "engine/core/system.h"
#include "engine/study/forecast.h"
#include "engine/study/scan_arms.h"
#include "engine/study/study.h"
#include "ui/pages/study/arm_list.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/corpus_field.h"
#include "ui/widgets/file_dialogs.h"

namespace residua::ui {
namespace {

// In the order of the tables of tasks and of shadings.
constexpr std::array kTaskHints{
    "As in the SoLU paper, raters say if one rule explains 80% of the strongest firings.",
    "Raters state a rule, then test it on examples from every level of activation.",
    "Raters pick the one snippet in five on which the neuron is silent, so each answer is right or "
    "wrong."};
constexpr std::array kShadingHints{
    "Tokens are shaded by activation, as in the SoLU paper. Residua warns if that reveals the arm.",
    "Only the strongest token of each snippet is marked, which hides how sparse a neuron is."};

/// A step that is a form, whose every field reports its changes.
class FormStep : public WizardStep {
 protected:
  template <class Field>
  Field* add(const QString& name, Field* field) {
    form_->addRow(name, with_name(name, field));
    return field;
  }

  QSpinBox* add_number(const QString& name, int least, int most, double value,
                       const QString& suffix = {}) {
    auto* box = new QSpinBox;
    box->setRange(least, most);
    box->setValue(static_cast<int>(value));
    box->setSuffix(suffix);
    connect(box, &QSpinBox::valueChanged, this, &WizardStep::changed);
    return add(name, box);
  }

  QCheckBox* add_tick(const QString& name, const QString& text) {
    auto* box = new QCheckBox(text);
    connect(box, &QCheckBox::toggled, this, &WizardStep::changed);
    form_->addRow(name, box);
    return box;
  }

  Segments* add_segments(const QString& name, const QStringList& choices) {
    auto* segments = add(name, new Segments(name, choices));
    segments->on_choice([this] { emit changed(); });
    return segments;
  }

  QPlainTextEdit* add_prose(const QString& name, int height) {
    auto* editor = new QPlainTextEdit;
    editor->setTabChangesFocus(true);
    editor->setFixedHeight(height);
    return add(name, editor);
  }

  QLabel* add_paragraph(QLabel* paragraph) {
    // A form makes a paragraph as tall as it would be at its least width.
    paragraph->setMinimumWidth(540);
    form_->addRow("", paragraph);
    return paragraph;
  }

  QLabel* add_hint(const QString& text = {}) { return add_paragraph(make_paragraph(text, "hint")); }

  QFormLayout* form_ = [this] {
    auto* form = new QFormLayout;
    form->setHorizontalSpacing(12);
    form->setVerticalSpacing(8);
    setLayout(make_column(0, {form, Stretch{1}}));
    return form;
  }();
  const study::Plan paper_;
};

class ArmsStep final : public FormStep {
 public:
  explicit ArmsStep(const std::string& source) {
    form_->addRow(make_paragraph(
        "An arm is one side of the comparison, such as SoLU or GELU. Rows with the same label are "
        "one arm, trained from several seeds. All the models are scanned on the same text."));
    QScrollArea* scroll = make_scroll_area(arms_);
    scroll->setMinimumHeight(190);
    form_->addRow(scroll);
    arms_->add(source);
    arms_->add();
    connect(arms_, &ArmList::changed, this, &WizardStep::changed);
    untrained_ = add_tick("Control arms", "Add the same architecture, untrained");
    random_ = add_tick("", "Add random directions in the same layers");
    form_->addRow(to_scan_);
    corpus_ = new CorpusField("Text to scan");
    form_->addRow("Text", corpus_);
    column_ =
        add("Text column",
            make_field("Text column", "Leave this empty to have a table's text column detected."));
    tokens_ = add_number("Tokens to scan", 1000, 2'000'000'000, 1'000'000);
    tokens_->setGroupSeparatorShown(true);
    whole_words_ =
        add_tick("Tokenizers", "Allow the models' tokenizers to differ, by shading whole words");
  }

  void fill(StudyDraft& draft) const override {
    draft.plan.arms = arms_->arms();
    draft.plan.whole_words = whole_words_->isChecked();
    if (untrained_->isChecked()) draft.controls.push_back(study::Control::Untrained);
    if (random_->isChecked()) draft.controls.push_back(study::Control::RandomDirections);
  }

  void follow(const StudyDraft& draft) override {
    const Index models = models_in(draft.plan);
    for (QWidget* field : std::initializer_list<QWidget*>{to_scan_, corpus_, column_, tokens_})
      form_->setRowVisible(field, models > 0);
    to_scan_->setText(qt(counted(models, "arm")) + (models == 1 ? " has" : " have") +
                      " no index yet, and will be scanned. " +
                      (models < std::ssize(draft.plan.arms)
                           ? "Leave the text empty to use that of the others."
                           : "A million tokens or more is best."));
  }

  void check(StudyDraft& draft) const override {
    const study::Plan& plan = draft.plan;
    if (plan.arms.empty()) throw Error("Give at least one arm", "");
    if (const std::string twins = twin_arms(plan); !twins.empty())
      throw Error(twins, "Choose another model, or other units");
    for (const study::Arm& arm : plan.arms) {
      for (Index seed = 0; seed < arm.seeds(); ++seed)
        study::require_units(arm.index_of(seed), plan.space_of(arm));
    }
    if (models_in(plan) == 0) return;
    draft.corpus = {corpus_->paths(), column_->text().trimmed().toStdString(), tokens_->value()};
    if (draft.corpus.paths.empty() && models_in(plan) == std::ssize(plan.arms))
      throw Error("Choose the text to scan the models on", "");
  }

 private:
  static Index models_in(const study::Plan& plan) {
    return std::ranges::count_if(plan.arms, study::needs_scan, &study::Arm::index);
  }

  ArmList* arms_ = new ArmList;
  QLabel* to_scan_ = make_paragraph({}, "");
  QCheckBox *untrained_, *random_, *whole_words_;
  CorpusField* corpus_;
  QLineEdit* column_;
  QSpinBox* tokens_;
};

class SampleStep final : public FormStep {
 public:
  SampleStep() {
    layers_->setPlaceholderText("Leave this empty for all layers, or list some, such as 0, 3-5.");
    like_training_->addItems({"It is not known whether the text is like the training data",
                              "The text is like the training data",
                              "The text is unlike the training data"});
  }

  void fill(StudyDraft& draft) const override {
    study::Plan& plan = draft.plan;
    plan.task = kChoices<study::TaskKind>.at(task_->current()).value;
    plan.shading = kChoices<study::Shading>.at(shading_->current()).value;
    plan.least_windows = dead_->value();
    plan.tokens_before = before_->value();
    plan.tokens_after = after_->value();
    if (like_training_->currentIndex() > 0)
      plan.like_training_data = like_training_->currentIndex() == 1;
    plan.seed = seed_->value();
    if (layers_->text().trimmed().isEmpty()) return;
    const auto layers = parse_indices(layers_->text().toStdString(), 1 << 12);
    if (!layers) throw Error("The layers cannot be read", "Write them as 0, 3-5");
    plan.layers = *layers;
  }

  void follow(const StudyDraft&) override {
    task_hint_->setText(kTaskHints.at(task_->current()));
    shading_hint_->setText(kShadingHints.at(shading_->current()));
  }

  void use_peak() override {
    shading_->set_current(1);
    emit changed();
  }

 private:
  Segments* task_ = add_segments("Task", {"Rating", "Spectrum", "Intruder"});
  QLabel* task_hint_ = add_hint();
  Segments* shading_ =
      add_segments("Shading", {label_of(study::Shading::Graded), label_of(study::Shading::Peak)});
  QLabel* shading_hint_ = add_hint();
  QLineEdit* layers_ = add("Layers", new QLineEdit);
  QSpinBox* dead_ = add_number("Minimum activity", 1, 20, paper_.least_windows, " windows");
  QLabel* dead_hint_ = add_hint(
      "A neuron that is positive in fewer windows of text than this counts as dead, and is "
      "replaced. Each item shows up to this many snippets.");
  QSpinBox* before_ =
      add_number("Context before the peak", 0, 127, paper_.tokens_before, " tokens");
  QSpinBox* after_ = add_number("Context after the peak", 0, 16, paper_.tokens_after, " tokens");
  QComboBox* like_training_ = add("Scanned text", new QComboBox);
  // The seed is new each time, or a study would draw the neurons that its pilot has unblinded.
  QSpinBox* seed_ = add_number("Seed for sampling", 0, 2'000'000'000,
                               QRandomGenerator::global()->bounded(1'000'000));
};

class HypothesisStep final : public FormStep {
 public:
  HypothesisStep() {
    hypothesis_->setPlaceholderText(
        "State what you expect, such as that SoLU has more interpretable neurons than GELU.");
    for (QComboBox* box : {treatment_, baseline_})
      connect(box, &QComboBox::activated, this, &WizardStep::changed);
    add_paragraph(with_name("Power", power_text_));
    adopt_->setAutoDefault(false);
    on_click(adopt_, this, [this] { neurons_->setValue(needed_); });
    form_->addRow("", make_row(0, {adopt_, Stretch{}}));
  }

  void fill(StudyDraft& draft) const override {
    study::Plan& plan = draft.plan;
    plan.hypothesis = exact_text(*hypothesis_).trimmed().toStdString();
    if (plan.arms.size() > 1 && names_ == names_in(plan)) {
      plan.treatment = treatment_->currentText().toStdString();
      plan.baseline = baseline_->currentText().toStdString();
    }
    plan.neurons = neurons_->value();
    plan.expected = {
        static_cast<double>(of_baseline_->value()), static_cast<double>(of_treatment_->value()),
        static_cast<double>(deviation_->value()), static_cast<double>(power_->value())};
  }

  void follow(const StudyDraft& draft) override {
    if (const QStringList names = names_in(draft.plan); std::exchange(names_, names) != names) {
      const study::Contrast usual = draft.plan.contrast().value_or(study::Contrast{});
      for (const auto& [box, arm] :
           {std::pair(treatment_, usual.treatment), std::pair(baseline_, usual.baseline)}) {
        box->clear();
        box->addItems(names);
        box->setCurrentIndex(static_cast<int>(arm));
        form_->setRowVisible(box, names.size() > 1);
      }
    }
    form_->setRowVisible(
        deviation_, std::ranges::any_of(draft.plan.arms,
                                        [](const study::Arm& arm) { return arm.seeds() > 1; }));
    // A large sample's power takes a moment, which typing on other steps should not wait for.
    if (!isVisible()) return;
    const study::Plan plan = draft.whole_plan();
    power_text_->setText(qt(power_in_words(plan)));
    needed_ = static_cast<int>(power_of(plan).value_or(study::PlannedPower{}).needed.value_or(0));
    adopt_->setText(QString("Rate %1 for each arm").arg(needed_));
    adopt_->setVisible(needed_ > 0 && needed_ != plan.neurons);
  }

  void check(StudyDraft& draft) const override { draft.plan.contrast(); }

 private:
  static QStringList names_in(const study::Plan& plan) {
    QStringList names;
    for (const study::Arm& arm : plan.arms) names << qt(arm.name);
    return names;
  }

  QPlainTextEdit* hypothesis_ = add_prose("Hypothesis", 62);
  QComboBox* treatment_ = add("Treatment", new QComboBox);
  QComboBox* baseline_ = add("Baseline", new QComboBox);
  QSpinBox* of_treatment_ =
      add_number("Expected interpretable, treatment", 1, 99, paper_.expected.treatment, "%");
  QSpinBox* of_baseline_ =
      add_number("Expected interpretable, baseline", 1, 99, paper_.expected.baseline, "%");
  QSpinBox* deviation_ = add_number("Standard deviation between seeds", 0, 30,
                                    paper_.expected.seed_deviation, " points");
  QSpinBox* power_ = add_number("Statistical power wanted", 50, 99, paper_.expected.power, "%");
  QSpinBox* neurons_ = add_number("Neurons for each arm", 1, study::kMostItems, paper_.neurons);
  QLabel* power_text_ = make_paragraph({}, "");
  QPushButton* adopt_ = make_button({}, "link");
  QStringList names_;
  int needed_ = 0;
};

QString unused_study_name() {
  for (int i = 1;; ++i) {
    QString path = QDir::home().filePath(QString("study-%1.study").arg(i));
    if (!QFileInfo::exists(path)) return path;
  }
}

class RatersStep final : public FormStep {
 public:
  RatersStep() {
    connect(raters_, &QLineEdit::textChanged, this, &WizardStep::changed);
    raters_->setPlaceholderText(
        "List the raters' names, with commas between them. You can be one of them.");
    overlap_->setSpecialValueText("All");
    checks_->setSpecialValueText("None");
    guess_->setChecked(true);
    QPushButton* choose = on_click(make_button("Choose…"), this, [this] {
      ask_for_paths(
          this, "Save the study as", Wanted::NewFile,
          [this](const QStringList& paths) { file_->setText(paths[0]); }, file_->text());
    });
    choose->setAutoDefault(false);
    form_->addRow("Save as", make_row(6, {{file_, 1}, choose}));
    add_hint(
        "The plan cannot be changed afterwards. Keep this file and the models from the raters, "
        "since either would let them find out which arm an item is from.");
  }

  void fill(StudyDraft& draft) const override {
    study::Plan& plan = draft.plan;
    plan.raters = split_list(raters_->text().toStdString());
    plan.overlap = overlap_->value();
    plan.guide_seconds = seconds_->value();
    plan.attention_checks = checks_->value();
    plan.most_failed_checks = most_failed_->value();
    if (const QString text = exact_text(*instruction_).trimmed(); text != usual_)
      plan.instruction = text.toStdString();
    plan.asks_guess = guess_->isChecked();
    // With one label, there is nothing to guess.
    if (plan.guesses().size() + draft.controls.size() < 2) plan.asks_guess = false;
    draft.file = expand_path(file_->text().toStdString());
  }

  void follow(const StudyDraft& draft) override {
    most_failed_->setEnabled(checks_->value() > 0);
    const QString usual = qt(default_instruction(draft.plan.task, draft.plan.shading));
    // What the coordinator has reworded stays.
    if (usual != usual_ && exact_text(*instruction_).trimmed() == usual_)
      instruction_->setPlainText(usual);
    usual_ = usual;
  }

  void check(StudyDraft& draft) const override {
    draft.whole_plan().validate();
    study::Study::check_name(draft.file);
  }

 private:
  QLineEdit* raters_ = add("Raters", new QLineEdit("Rater A, Rater B, Rater C"));
  QSpinBox* overlap_ = add_number("Raters for each neuron", 0, study::kMostRaters, 0);
  QPlainTextEdit* instruction_ = add_prose("Instruction to raters", 112);
  QSpinBox* seconds_ =
      add_number("Suggested time per item", 5, 3600, paper_.guide_seconds, " seconds");
  QSpinBox* checks_ = add_number("Attention checks", 0, study::kMostChecks, 4);
  QSpinBox* most_failed_ =
      add_number("Checks a rater may fail", 0, study::kMostChecks, paper_.most_failed_checks);
  QCheckBox* guess_ = add_tick("", "Ask raters to guess the arm, to measure the blinding");
  QLineEdit* file_ = with_name("Save as", new QLineEdit(unused_study_name()));
  QString usual_;
};

}  // namespace

study::Plan StudyDraft::whole_plan() const {
  study::Plan whole = plan;
  for (const study::Control control : controls) whole.add_control(control);
  return whole;
}

WizardStep* make_arms_step(const std::string& source) { return new ArmsStep(source); }
WizardStep* make_sample_step() { return new SampleStep; }
WizardStep* make_hypothesis_step() { return new HypothesisStep; }
WizardStep* make_raters_step() { return new RatersStep; }

}  // namespace residua::ui
