#include <QCheckBox>
#include <QLineEdit>

#include "engine/analyses/patch.h"
#include "ui/figures/patch_figures.h"
#include "ui/pages/pages.h"
#include "ui/panels/neurons_panel.h"

namespace residua::ui {
namespace {

// For a task that could not be read: the first pair whose lengths differ, else the first.
FigurePtr pair_to_check(const TaskSource& source, FigureSource& from) {
  const auto encode = [&](const PairText& text) {
    return encode_pair(from.vocabulary(), {text.clean, text.corrupt, {}, {}, text.origin},
                       {.as_ids = source.by_id,
                        .start_token = from.start_token(),
                        .limit = from.architecture().n_ctx});
  };
  std::vector<std::string> notes;
  const std::vector<PairText> pairs = written_rows(source, notes);
  for (const PairText& text : pairs) {
    const PromptPair pair = encode(text);
    if (pair.clean.ids.size() != pair.corrupt.ids.size()) return pair_text(from.vocabulary(), pair);
  }
  return pair_text(from.vocabulary(), encode(pairs.front()));
}

/// Activation patching and path patching, over the task.
class PatchingPage final : public AnalysisPage {
 public:
  explicit PatchingPage(Workbench& bench) : AnalysisPage(bench) {
    form_.hold(patch_);
    form_.keep_zoom("sweep", sweep_);
    Segments* direction = form_.segments(
        "Direction", &patch_.direction,
        {"Clean activations go into the corrupt run", "Corrupt activations go into the clean run"});
    receivers_ =
        form_.field("Receivers", &patch_.receivers, "To: logits, or 9.9.q, mlp10", 260, kPause);
    receivers_->setMinimumWidth(240);
    receivers_->setToolTip(
        "The heads' inputs and the MLPs that receive the patch, such as 9.9.q, 9.6.q or mlp10. By "
        "default, the logits.");
    QLineEdit* at = form_.field("Positions", &patch_.at, "At: all, or END", 150, kPause);
    at->setMinimumWidth(150);
    at->setToolTip("Patch only these positions, by name or number, such as END or S2, 4-6");
    with_mlps_ = form_.check("Patch MLPs too", &patch_.with_mlps);
    recompute_ = form_.check("Recompute MLPs", &patch_.recompute_mlps);
    recompute_->setToolTip(
        "The MLPs between a sender and a receiver respond to the patch, as in the indirect-object "
        "paper. Other heads never do.");
    pair_->setFixedHeight(100);
    pair_->canvas().unlink();
    list_->keep_name();
    QWidget* body = make_box(
        make_column(8, {pair_, {make_splitter(Qt::Horizontal, {{sweep_, 68}, {list_, 32}}), 1}}));
    assemble(form_.segments("View", &patch_.site),
             {{direction}, {at, with_mlps_, receivers_, recompute_}}, {body}, neurons_);
    connect(&bench.task, &TaskStore::row_changed, this, &PatchingPage::schedule);
  }

  AnalysisPanel* panel_for(const Request& request) const override {
    const auto* own = request.as<PatchAnalysis>();
    return own == nullptr ? nullptr : own->figure == CellFigure::List ? list_ : sweep_;
  }

 private:
  static constexpr int kPause = 500;

  void show_pair() {
    const TaskSource& source = bench_.task.source();
    if (const TaskPtr task = bench_.task.task()) {
      pair_->wait_for({}, {});
      pair_->present(
          pair_text(bench_.models.current()->model->vocabulary, task->rows[bench_.task.row()]), {});
    } else if (bench_.task.reading().error() && (source.is_pair() || !source.file.empty())) {
      pair_->compute(Request(PatchAnalysis{}, bench_.task_inputs()).key(), bench_.source(),
                     [source](FigureSource& from, const AnalysisPanel::Show&) {
                       return pair_to_check(source, from);
                     });
    } else {
      pair_->wait_for({}, {});
    }
  }

  QString hint_for(const PatchAnalysis& patch) const {
    const bool of_heads = !is_by_position(*patch.site) || patch.site == PatchSite::HeadByPosition;
    return QString(bench_.prompt.interventions().empty() ? ""
                                                         : "Interventions do not apply here. ") +
           (patch.direction == PatchDirection::Noise
                ? "Each cell takes one part of the corrupt run into the clean one: 0 changes "
                  "nothing, 1 loses all."
                : "Each cell takes one part of the clean run into the corrupt one: 0 changes "
                  "nothing, 1 restores all.") +
           (of_heads ? " Double-click to open a head." : "");
  }

  void refresh() override {
    PatchAnalysis patch = patch_;
    const bool is_path = patch.site == PatchSite::Path;
    const bool has_mlps = bench_.models.current()->architecture().mlp != MlpKind::None;
    receivers_->setVisible(is_path);
    recompute_->setVisible(is_path && has_mlps);
    with_mlps_->setVisible(patch.takes_mlps() && has_mlps);
    if (!is_path) patch.receivers.clear();
    patch.recompute_mlps = patch.recompute_mlps && !recompute_->isHidden();
    patch.with_mlps = patch.with_mlps && !with_mlps_->isHidden();
    sweep_->set_hint(hint_for(patch));
    show_pair();
    if (!has_task_for({sweep_, list_, neurons_})) return;
    Inputs inputs = bench_.task_inputs();
    inputs.prompt.interventions.clear();
    sweep_->request({patch, inputs});
    patch.figure = CellFigure::List;
    list_->request_beside(*sweep_, {patch, inputs});
    neurons_->follow(true, answers_of(inputs.task), inputs);
  }

  PatchAnalysis patch_;
  QLineEdit* receivers_;
  QCheckBox* with_mlps_;
  QCheckBox* recompute_;
  AnalysisPanel* pair_ = new AnalysisPanel(bench_, "The pair");
  AnalysisPanel* sweep_ = new AnalysisPanel(bench_, "Patching", {}, Lane::Sweep);
  AnalysisPanel* list_ = new AnalysisPanel(bench_, "Largest effects");
  NeuronsPanel* neurons_ = new NeuronsPanel(bench_);
};

}  // namespace

AnalysisPage* make_patching_page(Workbench& bench) { return new PatchingPage(bench); }

}  // namespace residua::ui
