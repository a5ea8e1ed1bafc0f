#include <QCheckBox>
#include <QSpinBox>

#include "engine/analyses/composition.h"
#include "engine/analyses/edge.h"
#include "ui/pages/pages.h"

namespace residua::ui {
namespace {

enum class CompositionTab { Wiring, AllPairs };

constexpr auto choices_of(CompositionTab) {
  using enum CompositionTab;
  return std::to_array<Choice<CompositionTab>>(
      {{Wiring, "wiring", "Wiring"}, {AllPairs, "all-pairs", "All pairs"}});
}

/// Which heads read which, from the weights, and what one such edge does on the prompt.
class CompositionPage final : public AnalysisPage {
 public:
  explicit CompositionPage(Workbench& bench) : AnalysisPage(bench) {
    form_.hold(composition_);
    whole_model_box_ = form_.check("Whole model", form_.option("whole-model", whole_model_));
    wires_ = form_.number("Wires", &composition_.top, 200);
    wires_->setToolTip("This many of the strongest connections are drawn.");
    one_kind_ = form_.check("Only this input", &composition_.one_kind);
    one_kind_->setToolTip("Untick it to draw Q-, K- and V-composition together.");
    choosers_ = {form_.field("Earlier heads", &composition_.writers, "All", 150, kPause),
                 form_.field("Later heads", &composition_.readers, "All", 150, kPause),
                 form_.field("Mark", &composition_.marked, "None", 150, kPause)};
    for (QWidget* field : choosers_)
      field->setToolTip(
          "Name heads such as L4H11, L5H1, a layer such as 4.*, or layers such as 2-6.*.");
    form_.keep_zoom("map", map_);
    form_.keep_zoom("wiring", wiring_);
    assemble(
        make_tabs(tab_),
        {{form_.check("Subtract the random baseline", &composition_.raw, true),
          form_.segments("Input", &composition_.kind,
                         {"Show Q-composition, in which a head's queries read an earlier head.",
                          "Show K-composition, in which a head's keys read an earlier head.",
                          "Show V-composition, in which a head's values read an earlier head."})},
         {whole_model_box_, wires_, one_kind_, choosers_[0], choosers_[1], choosers_[2]}},
        {make_splitter("composition/wiring", Qt::Horizontal, {{wiring_, 72}, {partners_[0], 28}}),
         make_splitter("composition/pairs", Qt::Horizontal, {{map_, 72}, {partners_[1], 28}})});
    on_prompt_->setFixedHeight(124);
    on_prompt_->add_control(cut_);
    layout()->addWidget(on_prompt_);
    connect(cut_, &QPushButton::clicked, this, [this] { bench_.prompt.toggle(edge_cut_); });
    connect(
        &bench.navigator, &Navigator::moved, this,
        [this] {
          Place place = bench_.navigator.place();
          if (!place.input) return;
          form_.set(composition_.kind, *place.input);
          place.input.reset();
          bench_.navigator.amend(place);
        },
        Qt::QueuedConnection);
    connect(&bench.models, &ModelStore::current_changed, cut_, &QWidget::hide);
    connect(&bench.circuits.summary(), &Job::changed, this, [this] { schedule(); });
  }

  AnalysisPanel* panel_for(const Request& request) const override {
    if (request.as<EdgeAnalysis>() != nullptr) return on_prompt_;
    const auto* own = request.as<CompositionAnalysis>();
    if (own == nullptr) return nullptr;
    return own->figure == Drawn::Wiring ? wiring_ : own->figure == Drawn::Map ? map_ : partners_[1];
  }

 private:
  using Drawn = CompositionAnalysis::Figure;
  static constexpr int kPause = 500;

  void adopt(const Request& request, Place& place) override {
    if (const auto* own = request.as<CompositionAnalysis>()) {
      form_.set(whole_model_, own->figure == Drawn::Wiring && !own->head);
      return bench_.head_scores.show(own->score);
    }
    const Edge edge = request.as<EdgeAnalysis>()->cut(bench_.models.current()->architecture()).edge;
    place.select(edge.to);
    place.partner = edge.from;
    form_.set(composition_.kind, edge.input);
  }

  // The edge is from the selected partner, or else from the strongest.
  void request_edge(HeadId head) {
    std::optional<HeadId> partner = bench_.navigator.place().partner;
    if (partner && partner->layer >= head.layer) partner.reset();
    const auto& summary = bench_.circuits.summary().value();
    if (!partner && summary && !summary->maps.empty()) {
      const Composition& map =
          *std::ranges::find(summary->maps, composition_.kind, &Composition::kind);
      for (const Partner& strongest : map.read_by(head, 1)) partner = strongest.head;
    }
    cut_->setVisible(partner.has_value());
    if (!partner)
      return on_prompt_->wait_for({&bench_.circuits.summary()},
                                  "This head reads from no earlier head.");
    edge_cut_.edge = {*partner, head, composition_.kind};
    cut_->setText(std::ranges::count(bench_.prompt.interventions(), edge_cut_) > 0
                      ? "Restore this edge"
                      : "Cut this edge");
    on_prompt_->request(EdgeAnalysis{partner, head.name() + "." + key_of(composition_.kind)});
  }

  void refresh() override {
    whole_model_box_->setVisible(tab_ == CompositionTab::Wiring);
    wires_->setVisible(tab_ == CompositionTab::Wiring);
    one_kind_->setVisible(tab_ == CompositionTab::Wiring);
    for (QWidget* field : choosers_) field->setVisible(tab_ == CompositionTab::AllPairs);
    map_->request(CompositionAnalysis{.kind = composition_.kind,
                                      .raw = composition_.raw,
                                      .writers = composition_.writers,
                                      .readers = composition_.readers,
                                      .marked = composition_.marked});
    const std::optional<HeadId> head = head_for({wiring_, partners_[0], partners_[1], on_prompt_});
    if (!head) return cut_->hide();
    request_edge(*head);
    for (AnalysisPanel* panel : partners_)
      panel->request(CompositionAnalysis{.kind = composition_.kind,
                                         .head = head,
                                         .top = 8,
                                         .raw = composition_.raw,
                                         .figure = Drawn::Partners});
    if (!bench_.head_scores.scores()) return wiring_->wait_for({&bench_.head_scores.job()}, {});
    wiring_->request(CompositionAnalysis{
        .kind = composition_.one_kind ? composition_.kind : CompositionAnalysis{}.kind,
        .head = whole_model_ ? std::nullopt : head,
        .top = composition_.top,
        .score = bench_.head_scores.shown(),
        .figure = Drawn::Wiring,
        .one_kind = composition_.one_kind});
  }

  AnalysisPanel* make_partners() {
    return (new AnalysisPanel(bench_, "Partners", Definition::Composition,
                              "Click a row to select that pair."))
        ->fill_with_rows(ListShape{.lists = 2, .width = 180});
  }

  CompositionAnalysis composition_;
  CompositionTab tab_ = CompositionTab::Wiring;
  bool whole_model_ = false;
  Intervention edge_cut_{.kind = Intervention::Kind::Cut};
  QCheckBox* whole_model_box_;
  QSpinBox* wires_;
  QCheckBox* one_kind_;
  std::array<QWidget*, 3> choosers_{};
  QPushButton* cut_ = make_button({}, "link");
  AnalysisPanel* wiring_ =
      new AnalysisPanel(bench_, "Wiring", Definition::Composition,
                        "An arrow leads from a head to a later one whose queries, keys or values "
                        "read its output. A thicker arrow has a higher score.");
  AnalysisPanel* map_ =
      new AnalysisPanel(bench_, "Composition", Definition::Composition,
                        "Click a cell to select both of its heads, or scroll to zoom.");
  std::array<AnalysisPanel*, 2> partners_{make_partners(), make_partners()};  // one on each tab
  AnalysisPanel* on_prompt_ =
      new AnalysisPanel(bench_, "The edge on the prompt", Definition::Composition,
                        "A composition score comes from the weights alone. The shading shows what "
                        "the selected edge does on this prompt.");
};

}  // namespace

AnalysisPage* make_composition_page(Workbench& bench) { return new CompositionPage(bench); }

}  // namespace residua::ui
