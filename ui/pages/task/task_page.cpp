#include <QComboBox>
#include <QLineEdit>

#include "engine/analyses/ablate.h"
#include "engine/analyses/attribute.h"
#include "engine/analyses/measure.h"
#include "engine/analyses/minimality.h"
#include "engine/analyses/task_attention.h"
#include "engine/analyses/task_lens.h"
#include "engine/analyses/task_scores.h"
#include "ui/pages/pages.h"
#include "ui/pages/task/circuit_editor.h"
#include "ui/pages/task/row_table.h"
#include "ui/panels/neurons_panel.h"

namespace residua::ui {
namespace {

enum class TaskTab { Rows, Attribution, Attention, Lens, Scores, Ablation, Circuit };

constexpr auto choices_of(TaskTab) {
  using enum TaskTab;
  return std::to_array<Choice<TaskTab>>({{Rows, "rows", "Rows"},
                                         {Attribution, "attribution", "Logit attribution"},
                                         {Attention, "attention", "Attention"},
                                         {Lens, "lens", "Logit lens"},
                                         {Scores, "scores", "QK attribution"},
                                         {TaskTab::Ablation, "ablation", "Ablation"},
                                         {TaskTab::Circuit, "circuit", "Circuit"}});
}

/// The task's rows, and the analyses that are averaged over them.
class TaskPage final : public AnalysisPage {
 public:
  explicit TaskPage(Workbench& bench) : AnalysisPage(bench) {
    form_.hold(scores_);
    form_.hold(ablate_);
    query_ = form_.field("Query position", &scores_.from, "From: END", 100, kPause);
    key_ = form_.field("Key position", &scores_.to, "To", 100, kPause);
    against_ = form_.field("Baseline position", &scores_.against, "Minus: mean", 110, kPause);
    ablation_ = form_.list("Kind of ablation", &ablate_.ablation);
    at_ = form_.field("Ablated positions", &ablate_.at, "At: all, or END", 150, kPause);
    at_->setMinimumWidth(150);
    against_->setToolTip(
        "The key whose score is subtracted. By default, the mean of the other keys.");
    editor_ = new CircuitEditor(bench, form_, *form_.option("circuit", groups_));
    for (AnalysisPanel* panel : {attention_list_, ablation_list_}) panel->keep_name();
    faithfulness_->setFixedHeight(172);
    by_row_->canvas().unlink();
    connect(&by_row_->canvas(), &FigureCanvas::picked, this,
            [this](const Target& point) { bench_.task.set_row(point.query.value_or(0)); });
    QWidget* tests = make_box(make_column(8, {faithfulness_, {minimality_, 1}}));
    assemble(
        make_tabs(tab_), {{query_, key_, against_, ablation_, at_}},
        {make_splitter(Qt::Vertical, {{make_row_table(bench), 60}, {by_row_, 40}}),
         make_splitter(Qt::Horizontal, {{parts_map_, 64}, {parts_, 36}}),
         make_splitter(Qt::Horizontal,
                       {{attention_, 62},
                        {make_splitter(Qt::Vertical, {{attention_list_, 1}, {head_, 1}}), 38}}),
         lens_, score_parts_,
         make_splitter(Qt::Horizontal, {{ablation_map_, 68}, {ablation_list_, 32}}),
         make_splitter(Qt::Horizontal, {{editor_, 34}, {tests, 66}})},
        neurons_);
    connect(&bench.task, &TaskStore::measured_changed, this, &TaskPage::schedule);
  }

  AnalysisPanel* panel_for(const Request& request) const override {
    if (!request.inputs.task.is_given()) return nullptr;
    if (const auto* own = request.as<MeasureAnalysis>())
      return own->figure == MeasureAnalysis::Figure::Rows ? by_row_ : faithfulness_;
    if (const auto* own = request.as<AttributeAnalysis>())
      return own->figure == AttributeAnalysis::Figure::Map ? parts_map_ : parts_;
    if (const auto* own = request.as<TaskAttentionAnalysis>())
      return own->chosen_figure() == Looking::Map    ? attention_
             : own->chosen_figure() == Looking::List ? attention_list_
                                                     : head_;
    if (const auto* own = request.as<AblateAnalysis>())
      return own->figure == CellFigure::List ? ablation_list_ : ablation_map_;
    if (request.as<MlpNeuronsAnalysis>() != nullptr) return neurons_;
    if (request.as<TaskLensAnalysis>() != nullptr) return lens_;
    if (request.as<TaskScoresAnalysis>() != nullptr) return score_parts_;
    return request.as<MinimalityAnalysis>() != nullptr ? minimality_ : nullptr;
  }

  void restore(const Json& saved) override {
    editor_->restoring([&] { AnalysisPage::restore(saved); });
  }

 private:
  using Looking = TaskAttentionAnalysis::Figure;
  static constexpr int kPause = 500;

  void adopt(const Request& request, Place& place) override {
    if (const auto* own = request.as<MlpNeuronsAnalysis>()) {
      place.mlp = own->layer;
      tabs_->choose(static_cast<int>(TaskTab::Attribution));
    }
    const Json groups = request.to_json()["parameters"].value("keep", Json::array());
    if (!groups.empty()) editor_->restoring([&] { form_.set(groups_, join(groups, "\n")); });
  }

  void show_controls() {
    using enum TaskTab;
    for (QWidget* field : {query_, key_}) field->setVisible(tab_ == Attention || tab_ == Scores);
    against_->setVisible(tab_ == Scores);
    ablation_->setVisible(tab_ == TaskTab::Ablation || tab_ == TaskTab::Circuit);
    at_->setVisible(tab_ == TaskTab::Ablation);
    const TaskPtr task = bench_.task.task();
    if (!task) return;
    const QString names = qt(join(task->position_names(), ", "));
    key_->setPlaceholderText("To: " + qt(usual_key(*task)));
    query_->setToolTip(literal_tooltip("The position that looks: a number, or " + names));
    key_->setToolTip(literal_tooltip("The position looked at: a number, or " + names));
    at_->setToolTip(literal_tooltip("Ablate only at these positions: numbers, or " + names));
  }

  // The task's own measurement is the result of a request with no circuit.
  void show_measurement(AnalysisPanel& panel, const MeasureAnalysis& measure,
                        const Inputs& inputs) {
    const std::optional<Measurement>& measured = bench_.task.measured();
    if (!measured) return panel.wait_for({&bench_.task.measuring()}, {});
    panel.request_with({measure, inputs}, std::make_shared<const Measurement>(*measured),
                       measured->rows_done);
  }

  void request_attribution(const Inputs& inputs) {
    const AnswerOptions target = answers_of(inputs.task);
    parts_map_->request(
        {AttributeAnalysis{.target = target, .figure = AttributeAnalysis::Figure::Map}, inputs});
    parts_->request_beside(*parts_map_, {AttributeAnalysis{target}, inputs});
  }

  void request_attention(const Inputs& inputs) {
    TaskAttentionAnalysis attention{scores_.from, scores_.to};
    attention_->request({attention, inputs});
    attention.figure = Looking::List;
    attention_list_->request_beside(*attention_, {attention, inputs});
    attention.figure = Looking::Head;
    attention.head = head_for({head_});
    if (attention.head) head_->request_beside(*attention_, {attention, inputs});
  }

  void request_scores(const Inputs& inputs) {
    TaskScoresAnalysis scores = scores_;
    scores.head = head_for({score_parts_});
    if (scores.head) score_parts_->request({scores, inputs});
  }

  void request_ablation(const Inputs& inputs) {
    AblateAnalysis ablate = ablate_;
    ablation_map_->request({ablate, inputs});
    ablate.figure = CellFigure::List;
    ablation_list_->request_beside(*ablation_map_, {ablate, inputs});
  }

  void request_circuit(const Inputs& inputs) {
    const CircuitChoice circuit{split_list(groups_, "\n"), ablate_.ablation};
    if (circuit.keep.empty()) {
      show_measurement(*faithfulness_, {}, inputs);
      return minimality_->wait_for({}, "Write a circuit's groups on the left, to test it.");
    }
    faithfulness_->request({MeasureAnalysis{circuit}, inputs});
    minimality_->request({MinimalityAnalysis{circuit}, inputs});
  }

  void refresh() override {
    using enum TaskTab;
    show_controls();
    if (!has_task_for({by_row_, parts_, parts_map_, attention_, attention_list_, head_, lens_,
                       score_parts_, ablation_map_, ablation_list_, faithfulness_, minimality_,
                       neurons_}))
      return;
    const Inputs inputs = bench_.task_inputs();
    neurons_->follow(tab_ == Attribution || tab_ == TaskTab::Ablation || tab_ == TaskTab::Circuit,
                     answers_of(inputs.task), inputs);
    if (tab_ == Rows) show_measurement(*by_row_, {.figure = MeasureAnalysis::Figure::Rows}, inputs);
    if (tab_ == Attribution) request_attribution(inputs);
    if (tab_ == Attention) request_attention(inputs);
    if (tab_ == Lens) lens_->request({TaskLensAnalysis{}, inputs});
    if (tab_ == Scores) request_scores(inputs);
    if (tab_ == TaskTab::Ablation) request_ablation(inputs);
    if (tab_ == TaskTab::Circuit) request_circuit(inputs);
  }

  AnalysisPanel* make_panel(const QString& name, const QString& hint, Lane lane = Lane::Rows) {
    return new AnalysisPanel(bench_, name, hint, lane);
  }

  TaskScoresAnalysis scores_;  // its query and key are those of the Attention tab too
  AblateAnalysis ablate_;      // and its ablation that of the circuit
  TaskTab tab_ = TaskTab::Rows;
  std::string groups_;

  QLineEdit* query_;
  QLineEdit* key_;
  QLineEdit* against_;
  QComboBox* ablation_;
  QLineEdit* at_;
  CircuitEditor* editor_;
  AnalysisPanel* by_row_ = make_panel("Metric by row", "Click a point to select its row.");
  AnalysisPanel* parts_map_ = make_panel(
      "Attribution by head and MLP",
      "Means, with their standard errors. Blue raises the answer. Click an MLP for its neurons.");
  AnalysisPanel* parts_ =
      make_panel("Mean parts of the logit", "They add up to the logit difference.", Lane::Analysis);
  AnalysisPanel* attention_ = make_panel(
      "Mean attention", "Click a head for its attention between all the named positions.");
  AnalysisPanel* attention_list_ = make_panel("Most attention", {}, Lane::Analysis);
  AnalysisPanel* head_ = make_panel("Attention between named positions", {}, Lane::Analysis);
  AnalysisPanel* lens_ =
      make_panel("Logit lens over the task", "The task's metric if the model stopped early.");
  AnalysisPanel* score_parts_ =
      make_panel("Mean parts of the score",
                 "Of the selected head. A head on the key side is K-composition at work, and on "
                 "the query side Q-composition.");
  AnalysisPanel* ablation_map_ = make_panel(
      "Ablation sweep",
      "Each cell ablates one head or MLP. Orange means that the metric falls without it.",
      Lane::Sweep);
  AnalysisPanel* ablation_list_ = make_panel("Largest changes", {}, Lane::Analysis);
  AnalysisPanel* faithfulness_ = make_panel("Faithfulness",
                                            "Faithfulness is 1 if the circuit does as well as the "
                                            "whole model, and 0 at the corrupt metric.");
  AnalysisPanel* minimality_ = make_panel(
      "Minimality", "A member near 0 is not needed while all the others are there.", Lane::Sweep);
  NeuronsPanel* neurons_ = new NeuronsPanel(bench_);
};

}  // namespace

AnalysisPage* make_task_page(Workbench& bench) { return new TaskPage(bench); }

}  // namespace residua::ui
