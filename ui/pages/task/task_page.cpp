#include <QCheckBox>
#include <QComboBox>
#include <QLineEdit>

#include "engine/analyses/ablate.h"
#include "engine/analyses/attribute.h"
#include "engine/analyses/measure.h"
#include "engine/analyses/minimality.h"
#include "engine/analyses/task_attention.h"
#include "engine/analyses/task_lens.h"
#include "engine/analyses/task_scores.h"
#include "engine/paths/selection.h"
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
                                         {Attribution, "attribution", "Direct logit attribution"},
                                         {Attention, "attention", "Attention"},
                                         {Lens, "lens", "Logit lens"},
                                         {Scores, "scores", "QK attribution"},
                                         {TaskTab::Ablation, "ablation", "Ablation"},
                                         {TaskTab::Circuit, "circuit", "Circuit test"}});
}

/// The task's rows, and the analyses that are averaged over them.
class TaskPage final : public AnalysisPage {
 public:
  explicit TaskPage(Workbench& bench) : AnalysisPage(bench) {
    form_.hold(scores_);
    form_.hold(ablate_);
    query_ = form_.field("Query position", &scores_.from, "END", 70, kPause);
    key_ = form_.field("Key position", &scores_.to, {}, 70, kPause);
    against_ = form_.field("Baseline position", &scores_.against, "mean", 70, kPause);
    ablation_ = form_.list("Method", &ablate_.ablation);
    at_ = form_.field("Positions", &ablate_.at, "all", 90, kPause);
    estimate_ = form_.check("Estimate only", &ablate_.estimate);
    estimate_->setToolTip("Stop at the estimates from one gradient (attribution patching).");
    ablation_->setToolTip(
        "An ablated output is replaced by its mean over the corrupt prompts, by its value on the "
        "row's corrupt prompt, or by zero.");
    against_->setToolTip(
        "The score of the key at this position is subtracted. If this is empty, the mean score of "
        "the other keys is.");
    editor_ = new CircuitEditor(bench, form_, *form_.parts_option("circuit", groups_));
    for (AnalysisPanel* panel : {attention_list_, ablation_list_}) panel->keep_name();
    faithfulness_->setFixedHeight(186);
    by_row_->canvas().unlink();
    connect(&by_row_->canvas(), &FigureCanvas::picked, this,
            [this](const Target& point) { bench_.task.set_row(point.query.value_or(0)); });
    QWidget* tests = make_box(make_column(8, {faithfulness_, {minimality_, 1}}));
    assemble(
        make_tabs(tab_), {{query_, key_, against_, ablation_, at_, estimate_}},
        {make_splitter("task/rows", Qt::Vertical, {{make_row_table(bench), 60}, {by_row_, 40}}),
         make_splitter("task/attribution", Qt::Horizontal, {{parts_map_, 64}, {parts_, 36}}),
         make_splitter("task/attention", Qt::Horizontal,
                       {{attention_, 62},
                        {make_splitter("task/attention-lists", Qt::Vertical,
                                       {{attention_list_, 1}, {head_, 1}}),
                         38}}),
         lens_, score_parts_,
         make_splitter("task/ablation", Qt::Horizontal,
                       {{ablation_map_, 68}, {ablation_list_, 32}}),
         make_splitter("task/circuit", Qt::Horizontal, {{editor_, 34}, {tests, 66}})},
        neurons_);
    shade_the_map();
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

  void shade_the_map() {
    shade_map_from<AttributeAnalysis>(parts_map_, [](const LogitParts& parts) {
      return shading_of("Direct logit attribution", Definition::LogitAttribution, parts.now);
    });
    shade_map_from<TaskScoresAnalysis>(score_parts_, [](const TaskBreakdowns& sides) {
      return shading_of("QK attribution, key side", Definition::QkAttribution,
                        sides.now.back().means());
    });
    shade_map_from<TaskAttentionAnalysis>(attention_, [this](const TaskAttention& attention) {
      return by_column({"Mean attention", Definition::AttentionPatterns}, false,
                       [&](Index column) { return attention.heads.mean(column).value; });
    });
    shade_map_from<AblateAnalysis>(ablation_map_, [this](const Sweep& sweep) {
      return by_column({"Change when ablated", Definition::Ablation}, true,
                       [&](Index column) { return average(changes_by(sweep, column)).value; });
    });
  }

  // For a result with a column for each head, and perhaps for each MLP, layer by layer.
  HeadShading by_column(HeadShading shading, bool with_mlps,
                        const std::function<float(Index)>& value) const {
    Index column = 0;
    for (const Component& each :
         heads_and_mlps(bench_.models.current()->architecture(), with_mlps)) {
      if (each.is_head()) shading.values[each.head()] = value(column);
      ++column;
    }
    return shading;
  }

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
    estimate_->setVisible(tab_ == TaskTab::Ablation);
    const TaskPtr task = bench_.task.task();
    if (!task) return;
    const QString names = qt(join(task->position_names(), ", "));
    key_->setPlaceholderText(qt(usual_key(*task)));
    query_->setToolTip(
        literal_tooltip("Give the position that attends, as a number or one of " + names + "."));
    key_->setToolTip(literal_tooltip(
        "Give the position that is attended to, as a number or one of " + names + "."));
    at_->setToolTip(
        literal_tooltip("Ablate only at these positions, given as numbers or as " + names + "."));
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

  TaskScoresAnalysis scores_;  // The Attention tab shares its query and key.
  AblateAnalysis ablate_;      // The circuit test shares its kind of ablation.
  TaskTab tab_ = TaskTab::Rows;
  std::string groups_;

  QLineEdit* query_;
  QLineEdit* key_;
  QLineEdit* against_;
  QComboBox* ablation_;
  QLineEdit* at_;
  QCheckBox* estimate_;
  CircuitEditor* editor_;
  AnalysisPanel* by_row_ = new AnalysisPanel(bench_, "Metric by row", Definition::TaskMetrics,
                                             "Click a point to select its row.", Lane::Rows);
  AnalysisPanel* parts_map_ =
      new AnalysisPanel(bench_, "Attribution by head and MLP", Definition::LogitAttribution,
                        "Each cell is a mean over the rows, with its standard error. Blue raises "
                        "the answer's logit. Click an MLP for its neurons.",
                        Lane::Rows);
  AnalysisPanel* parts_ =
      (new AnalysisPanel(bench_, "Mean parts of the logit", Definition::LogitAttribution,
                         "The parts add up to the logit difference."))
          ->fill_with_rows(ListShape{.other_rows = 3});
  AnalysisPanel* attention_ = new AnalysisPanel(
      bench_, "Mean attention", Definition::AttentionPatterns,
      "Click a head to see its attention between all the named positions.", Lane::Rows);
  AnalysisPanel* attention_list_ =
      (new AnalysisPanel(bench_, "Most attention", Definition::AttentionPatterns))
          ->fill_with_rows();
  AnalysisPanel* head_ =
      new AnalysisPanel(bench_, "Attention between named positions", Definition::AttentionPatterns);
  AnalysisPanel* lens_ = new AnalysisPanel(
      bench_, "Logit lens over the task", Definition::LogitLens,
      "Each point is what the task's metric would be if the model stopped after that layer.",
      Lane::Rows);
  AnalysisPanel* score_parts_ =
      (new AnalysisPanel(
           bench_, "Mean parts of the score", Definition::QkAttribution,
           "These are the parts of the selected head's attention score. A head on the key side "
           "shows K-composition, and one on the query side shows Q-composition.",
           Lane::Rows))
          ->fill_with_rows(ListShape{.lists = 2, .width = 230, .other_rows = 3});
  AnalysisPanel* ablation_map_ = new AnalysisPanel(
      bench_, "Ablation sweep", Definition::Ablation,
      "Each cell ablates one head or MLP. Orange means that the metric falls without it.",
      Lane::Sweep);
  AnalysisPanel* ablation_list_ =
      (new AnalysisPanel(bench_, "Largest changes", Definition::Ablation))->fill_with_rows();
  AnalysisPanel* faithfulness_ =
      new AnalysisPanel(bench_, "Faithfulness", Definition::Faithfulness,
                        "Faithfulness is 1 if the circuit does as well as the whole model, and 0 "
                        "if it does no better than the corrupt prompts.",
                        Lane::Rows);
  AnalysisPanel* minimality_ = new AnalysisPanel(
      bench_, "Minimality", Definition::Faithfulness,
      "A member near 0 is not needed as long as all the others are kept.", Lane::Sweep);
  NeuronsPanel* neurons_ = new NeuronsPanel(bench_);
};

}  // namespace

AnalysisPage* make_task_page(Workbench& bench) { return new TaskPage(bench); }

}  // namespace residua::ui
