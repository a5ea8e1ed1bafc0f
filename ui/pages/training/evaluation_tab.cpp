#include <QCheckBox>
#include <QFormLayout>
#include <QSpinBox>

#include "engine/analyses/eval.h"
#include "engine/checkpoint/checkpoint.h"
#include "ui/pages/training/parts.h"
#include "ui/panels/figure_panel.h"
#include "ui/state/live_job.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/corpus_field.h"

namespace residua::ui {
namespace {

/// Models against tasks, as a chart that fills in.
class EvaluationTab final : public QWidget {
 public:
  explicit EvaluationTab(Workbench& bench) : bench_(bench) {
    limit_->setRange(0, 1'000'000'000);
    limit_->setValue(200);
    limit_->setSuffix(" rows of each");
    limit_->setSpecialValueText("All rows");
    start_token_->setChecked(true);
    chart_->add_control(normalized_);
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
    on_click(go, this, &EvaluationTab::start);
    connect(normalized_, &QCheckBox::toggled, this, &EvaluationTab::refresh);
    refresh();
  }

 private:
  void showEvent(QShowEvent*) override {
    if (models_->isModified()) return;
    QStringList names;
    for (const ModelPtr& model : bench_.models.all()) names << qt(model->source.model);
    models_->setText(names.join("; "));
  }

  void start() try {
    train::EvaluationGrid empty{.files = tasks_->paths(), .limit = limit_->value()};
    for (const QString& name : models_->text().split(';')) {
      if (!name.trimmed().isEmpty()) empty.models.push_back(name.trimmed().toStdString());
    }
    if (empty.files.empty() || empty.models.empty())
      throw Error("Name at least one task and one model", "");
    grid_.start("Evaluating", [empty, device = bench_.models.device(),
                               start_token = start_token_->isChecked()](const Task& task,
                                                                        const auto& show) {
      Devices devices(device);
      const auto load = [&](const std::string& name) {
        const Checkpoint checkpoint = open_checkpoint({name}, task);
        return load_model(checkpoint, devices.choose(checkpoint.resident_bytes).backend, task);
      };
      evaluate_all(empty, start_token, load, show, task);
    });
  } catch (const Error& error) {
    chart_->present(nullptr, {}, error.what());
  }

  void refresh() {
    const auto& grid = grid_.value();
    Job& job = grid_.job();
    const auto chart = [&] {
      EvalAnalysis asked{grid->files,
                         {},
                         {grid->models.begin() + 1, grid->models.end()},
                         normalized_->isChecked()};
      if (grid->limit > 0) asked.limit = grid->limit;
      return figure_of(asked, *grid,
                       {{grid->models[0]}, {.no_bos = !grid->results[0].provenance.start_token}});
    };
    chart_->present(grid ? chart() : nullptr, {&job},
                    "Score models on multiple choice (query, choices, gold), last words (context, "
                    "continuation) or exact answers (context, answer, aliases).");
    chart_->set_hint(grid && job.error() ? job.error()->what() : "");
  }

  Workbench& bench_;
  CorpusField* tasks_ = new CorpusField("Tasks", "JSON Lines of questions");
  QLineEdit* models_ = make_field("Models", "Names or folders, with semicolons between them");
  QSpinBox* limit_ = with_name("Rows of each task", new QSpinBox);
  QCheckBox* start_token_ = new QCheckBox("Start token");
  QCheckBox* normalized_ = new QCheckBox("Rank choices by character");
  FigurePanel* chart_ = new FigurePanel(bench_, "Accuracy");
  LiveJob<train::EvaluationGrid> grid_{bench_.jobs, Lane::Scan, [this] { refresh(); }};
};

}  // namespace

QWidget* make_evaluation_tab(Workbench& bench) { return new EvaluationTab(bench); }

}  // namespace residua::ui
