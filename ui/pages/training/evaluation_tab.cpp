#include <QCheckBox>
#include <QComboBox>
#include <QFormLayout>
#include <QSpinBox>

#include "engine/analyses/eval.h"
#include "engine/core/strings.h"
#include "ui/pages/training/parts.h"
#include "ui/widgets/corpus_field.h"
#include "ui/widgets/notes_label.h"

namespace residua::ui {
namespace {

/// Models against tasks, as a chart that fills in.
class EvaluationTab final : public RequestPage {
 public:
  explicit EvaluationTab(Workbench& bench) : bench_(bench) {
    form_.hold(wanted_);
    limit_->setRange(0, 1'000'000'000);
    limit_->setValue(200);

    limit_->setSpecialValueText("All");
    start_token_->setChecked(true);
    chart_->add_control(form_.segments("Show", &wanted_.figure));
    chart_->add_control(form_.check("Normalise by length", &wanted_.normalized));
    chart_->canvas().unlink();
    QPushButton* go = make_button("Evaluate", "primary");
    go->setAccessibleName("Start evaluating");
    QHBoxLayout* row = make_row(10, {{models_, 1}, labelled(limit_), start_token_, go});
    QFrame* card = make_card();
    auto* form = new QFormLayout(card);
    form->setContentsMargins(12, 12, 12, 12);
    form->addRow(make_label_for(tasks_), tasks_);
    cue_->addItem("Add “Answer:” unless queries stop in mid-sentence");
    cue_->addItem("Add “Answer:” after every query", R"(\nAnswer:)");
    cue_->addItem("Add nothing after a query", "");
    cue_->setToolTip(
        "The cue is text that is put between each query and its choices.\nIt is used only for "
        "files with the columns query, choices and gold.");
    wording_->addItem("Detect ARC or OpenBookQA");
    for (const auto& each : kChoices<train::Wording>) wording_->addItem(each.label, each.key);
    wording_->setToolTip(
        "ARC and OpenBookQA files have the same columns, but only ARC's questions are put between "
        "“Question:” and “Answer:”.\nChoose one if it is detected wrongly.");
    form->addRow(make_label_for(cue_),
                 make_row(10, {cue_, make_label_for(wording_), wording_, {new QWidget, 1}}));
    form->addRow(make_label_for(models_), row);
    setLayout(make_column(8, {card, {chart_, 1}, notes_}));
    on_click(go, this, &EvaluationTab::evaluate);
    form_.on_change(&wanted_.normalized, [this] { refresh(); });
    form_.on_change(&wanted_.figure, [this] { refresh(); });
    refresh();
  }

  FigurePanel* panel_for(const Request& request) const override {
    return request.as<EvalAnalysis>() != nullptr ? chart_ : nullptr;
  }

  void open(Request request) override {
    form_.take(request);
    wanted_ = *request.as<EvalAnalysis>();
    QStringList tasks;
    for (const std::string& file : wanted_.files) tasks << qt(file);
    tasks_->set_paths(tasks);
    QStringList models(qt(request.inputs.open.model));
    for (const std::string& name : wanted_.others) models << qt(name);
    models_->setText(models.join("; "));
    models_->setModified(true);
    limit_->setValue(static_cast<int>(wanted_.limit.value_or(0)));
    start_token_->setChecked(!request.inputs.prompt.no_bos);
    const auto& [cue, wording] = wanted_.options;
    if (cue && cue_->findData(qt(*cue)) < 0)
      cue_->addItem("Add “" + qt(printable(*cue)) + "” after every query", qt(*cue));
    cue_->setCurrentIndex(cue ? cue_->findData(qt(*cue)) : 0);
    wording_->setCurrentIndex(wording ? wording_->findData(key_of(*wording)) : 0);
    start(request.inputs);
  }

  std::optional<Request> opened() const override {
    if (!grid_.value()) return std::nullopt;
    return Request(wanted_, inputs_);
  }

 private:
  void showEvent(QShowEvent*) override {
    if (models_->isModified()) return;
    QStringList names;
    for (const ModelPtr& model : bench_.models.all()) names << qt(model->source.model);
    models_->setText(names.join("; "));
  }

  void evaluate() try {
    std::vector<std::string> files = tasks_->paths();
    std::vector<std::string> models;
    for (const QString& name : models_->text().split(';')) {
      if (!name.trimmed().isEmpty()) models.push_back(name.trimmed().toStdString());
    }
    if (files.empty() || models.empty()) throw Error("Name at least one task and one model", "");
    wanted_.files = std::move(files);
    wanted_.others.assign(models.begin() + 1, models.end());
    wanted_.limit = limit_->value() > 0 ? std::optional<Index>(limit_->value()) : std::nullopt;
    wanted_.options = {cue_->currentIndex() > 0
                           ? std::optional(cue_->currentData().toString().toStdString())
                           : std::nullopt,
                       from_key<train::Wording>(wording_->currentData().toString().toStdString())};
    start({{models[0]}, {.no_bos = !start_token_->isChecked()}});
  } catch (const Error& error) {
    chart_->present(nullptr, {}, error.what());
  }

  void start(const Inputs& inputs) {
    inputs_ = inputs;
    start_analysis(grid_, "Evaluating", wanted_, inputs_, bench_.models.device());
  }

  void refresh() {
    const auto& grid = grid_.value();
    Job& job = grid_.job();
    chart_->present(grid ? figure_of(wanted_, *grid, inputs_) : nullptr, {&job},
                    "Choose tasks and models, and press Evaluate. ARC, OpenBookQA, HellaSwag, MMLU "
                    "and WinoGrande are read as they are published. Your own files can have the "
                    "columns query, choices and gold for multiple choice; context and continuation "
                    "for last words; or context, answer and aliases for exact answers.");
    chart_->set_hint(grid && job.error() ? job.error()->what() : "");
    notes_->set_notes(grid ? grid->notes : std::vector<std::string>());
  }

  Workbench& bench_;
  EvalAnalysis wanted_;
  Inputs inputs_;
  CorpusField* tasks_ =
      new CorpusField("Tasks", "Choose files of questions, in JSON Lines, Parquet or CSV.");
  QLineEdit* models_ = make_field("Models", "List names or folders, with semicolons between them.");
  QSpinBox* limit_ = with_name("Rows of each task", new QSpinBox);
  QComboBox* cue_ = with_name("Cue", new QComboBox);
  QComboBox* wording_ = with_name("Wording", new QComboBox);
  NotesLabel* notes_ = new NotesLabel;
  QCheckBox* start_token_ = new QCheckBox("Start token");
  FigurePanel* chart_ = new FigurePanel(bench_, "Accuracy", Definition::Training);
  LiveJob<train::EvaluationGrid> grid_{bench_.jobs, Lane::Scan, [this] { refresh(); }};
};

}  // namespace

RequestPage* make_evaluation_tab(Workbench& bench) { return new EvaluationTab(bench); }

}  // namespace residua::ui
