#include <QCheckBox>
#include <QFormLayout>
#include <QSpinBox>

#include "engine/analyses/eval.h"
#include "ui/pages/training/parts.h"
#include "ui/widgets/corpus_field.h"

namespace residua::ui {
namespace {

/// Models against tasks, as a chart that fills in.
class EvaluationTab final : public RequestPage {
 public:
  explicit EvaluationTab(Workbench& bench) : bench_(bench) {
    form_.hold(wanted_);
    limit_->setRange(0, 1'000'000'000);
    limit_->setValue(200);
    limit_->setSuffix(" rows of each");
    limit_->setSpecialValueText("All rows");
    start_token_->setChecked(true);
    chart_->add_control(form_.check("Rank choices by character", &wanted_.normalized));
    chart_->canvas().unlink();
    QPushButton* go = make_button("Evaluate", "primary");
    go->setAccessibleName("Start evaluating");
    QHBoxLayout* row = make_row(10, {{models_, 1}, limit_, start_token_, go});
    QFrame* card = make_card();
    auto* form = new QFormLayout(card);
    form->setContentsMargins(12, 12, 12, 12);
    form->addRow(make_label("Tasks", "muted"), tasks_);
    form->addRow(make_label("Models", "muted"), row);
    setLayout(make_column(8, {card, {chart_, 1}}));
    on_click(go, this, &EvaluationTab::evaluate);
    form_.on_change(&wanted_.normalized, [this] { refresh(); });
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
                    "Score models on multiple choice (query, choices, gold), last words (context, "
                    "continuation) or exact answers (context, answer, aliases).");
    chart_->set_hint(grid && job.error() ? job.error()->what() : "");
  }

  Workbench& bench_;
  EvalAnalysis wanted_;
  Inputs inputs_;
  CorpusField* tasks_ = new CorpusField("Tasks", "JSON Lines of questions");
  QLineEdit* models_ = make_field("Models", "Names or folders, with semicolons between them");
  QSpinBox* limit_ = with_name("Rows of each task", new QSpinBox);
  QCheckBox* start_token_ = new QCheckBox("Start token");
  FigurePanel* chart_ = new FigurePanel(bench_, "Accuracy");
  LiveJob<train::EvaluationGrid> grid_{bench_.jobs, Lane::Scan, [this] { refresh(); }};
};

}  // namespace

RequestPage* make_evaluation_tab(Workbench& bench) { return new EvaluationTab(bench); }

}  // namespace residua::ui
