#include "ui/pages/composition_page.h"

#include <QCheckBox>
#include <QSpinBox>

#include "ui/figures/composition_figures.h"
#include "ui/figures/score_figures.h"

namespace residua::ui {

CompositionPage::CompositionPage(Workbench& bench)
    : AnalysisPage(bench, {"Wiring", "All pairs"}),
      kind_(make_segments("Kind", {"Q", "K", "V"}, 1)),
      baseline_(make_check("Less the random baseline", true)),
      whole_model_(make_check("Whole model", false)),
      wires_(make_number("Wires", 1, 200, 3)),
      wiring_(new AnalysisPanel(bench, "Wiring",
                                "A wire is a head's query (Q), key (K) or value (V) reading an "
                                "earlier head. Click a head to follow it.")),
      map_(new AnalysisPanel(bench, "Composition",
                             "Click a pair to select both heads. Scroll to zoom.")),
      on_prompt_(new AnalysisPanel(bench, "The edge on the prompt",
                                   "A score of the weights has no sign, and proves nothing: this "
                                   "is what the selected edge does here.")),
      cut_(make_button({}, "link")) {
  for (AnalysisPanel*& panel : partners_)
    panel = new AnalysisPanel(bench, "Partners", "Click a row to select the pair.");
  assemble({{whole_model_, wires_, baseline_, kind_}},
           {make_splitter(Qt::Horizontal, {{wiring_, 72}, {partners_[0], 28}}),
            make_splitter(Qt::Horizontal, {{map_, 72}, {partners_[1], 28}})});
  on_prompt_->setFixedHeight(124);
  on_prompt_->add_control(cut_);
  layout()->addWidget(on_prompt_);
  connect(cut_, &QPushButton::clicked, this, [this] { bench_.prompt.toggle(edge_cut_); });
  connect(&bench.circuits.summary(), &Job::changed, this, [this] { schedule(); });
}

// With the selected partner, else the strongest.
void CompositionPage::request_edge(HeadId head, CompositionKind kind) {
  std::optional<HeadId> partner = bench_.navigator.place().partner;
  if (partner && partner->layer >= head.layer) partner.reset();
  const auto& summary = bench_.circuits.summary().value();
  if (!partner && summary && !summary->maps.empty()) {
    for (const Partner& strongest : summary->maps[static_cast<int>(kind)].read_by(head, 1))
      partner = strongest.head;
  }
  cut_->setVisible(partner.has_value());
  if (!partner)
    return on_prompt_->wait_for({&bench_.circuits.summary()},
                                "This head reads from no earlier head.");
  edge_cut_.edge = {*partner, head, kind};
  cut_->setText(std::ranges::count(bench_.prompt.interventions(), edge_cut_) > 0
                    ? "Restore this edge"
                    : "Cut this edge");
  on_prompt_->request_on_prompt(qt(edge_cut_.spelling()),
                                [edge = edge_cut_.edge](const PathSource& from, const Task&) {
                                  return edge_text(from, edge, edge_effects(from.trace(), edge));
                                });
}

void CompositionPage::refresh() {
  whole_model_->setVisible(tab() == 0);
  wires_->setVisible(tab() == 0);
  const CompositionKind kind = kCompositionKinds.at(kind_->current());
  const bool raw = !baseline_->isChecked();
  const QString key = QString(key_of(kind)) + (raw ? " raw " : " ");
  map_->request(key, [kind, raw](const WeightsSource& from, const Task& task) {
    return composition_map(from, composition(*from.model, kind, from.seed, task), raw);
  });
  const std::optional<HeadId> head = head_for({wiring_, partners_[0], partners_[1], on_prompt_});
  if (!head) return cut_->hide();
  request_edge(*head, kind);
  partners_[tab()]->request(
      key + qt(head->name()), [kind, raw, head](const WeightsSource& from, const Task& task) {
        return partner_lists(from, composition(*from.model, kind, from.seed, task), *head, 8, raw);
      });

  const ScoresPtr scores = bench_.head_scores.scores();
  if (!scores) return wiring_->wait_for({&bench_.head_scores.job()}, {});
  const std::optional<HeadId> into = whole_model_->isChecked() ? std::nullopt : head;
  const HeadScore score = bench_.head_scores.shown();
  const Index count = wires_->value();
  const QString wiring = QString("%1 %2 %3 %4")
                             .arg(into ? qt(into->name()) : "", key_of(score))
                             .arg(count)
                             .arg(scores->provenance.start_token.value_or(-1));
  wiring_->request(
      wiring, [into, count, scores, score](const WeightsSource& from, const Task& task) {
        const auto compose = [&](CompositionKind each) {
          return composition(*from.model, each, from.seed, task);
        };
        return wiring_diagram(from,
                              std::array{compose(CompositionKind::Q), compose(CompositionKind::K),
                                         compose(CompositionKind::V)},
                              into, count, scores, score);
      });
}

}  // namespace residua::ui
