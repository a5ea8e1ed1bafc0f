#include "ui/pages/eigen_page.h"

#include <QCheckBox>
#include <QComboBox>
#include <QSpinBox>

#include "ui/figures/eigen_figures.h"

namespace residua::ui {

EigenPage::EigenPage(Workbench& bench)
    : AnalysisPage(bench, {"One head", "All heads", "Induction"}),
      circuit_(make_segments("Circuit", {"OV", "Full OV", "Full QK"}, 1)),
      embedding_(make_embedding_choice()),
      through_(make_check("Via", false)),
      distance_(make_number("Distance", 0, 9999, 0)),
      plane_(new AnalysisPanel(bench, "Eigenvalues",
                               "Positivity is evidence of copying, not proof: GPT-2's best name "
                               "mover, 9.9, has an OV positivity of only 0.12.")),
      tests_(new AnalysisPanel(bench, "Tests of copying", "Shares of a random sample of tokens.")),
      histogram_(
          new AnalysisPanel(bench, "Positivity of all heads", "Random heads gather at zero.")),
      grid_(new AnalysisPanel(bench, "Eigenvalues of all heads",
                              "Dots to the right are positive: evidence of copying or matching, "
                              "not proof. Scroll to zoom.")),
      scatter_(new AnalysisPanel(bench, "Matching against copying",
                                 "Induction heads both match and copy, and sit at the top right. "
                                 "The colour is measured, not read from weights.")) {
  through_->setToolTip(
      "Read keys, or values, through the earlier head chosen on the Composition page");
  assemble({{distance_, through_, embedding_, circuit_}},
           {make_splitter(Qt::Vertical,
                          {{plane_, 60},
                           {make_splitter(Qt::Horizontal, {{tests_, 35}, {histogram_, 65}}), 40}}),
            grid_, scatter_});
}

void EigenPage::refresh() {
  const Architecture& a = bench_.models.current()->architecture();
  const std::optional<HeadId> head = head_for({plane_, tests_});
  const std::optional<HeadId> earlier =
      earlier_head(tab() == OneHead && head ? head->layer : a.n_layers - 1);
  const Circuit circuit = tab() == Induction ? Circuit::FullQk : kCircuits.at(circuit_->current());
  circuit_->setVisible(tab() != Induction);
  through_->setVisible(tab() != Induction && earlier);
  through_->setText(earlier ? "Via " + qt(earlier->name()) : "Via");
  distance_->setVisible(a.positions == Positions::Rotary && circuit == Circuit::FullQk);

  const EigenRequest all{circuit,
                         kEmbeddings.at(embedding_->currentIndex()),
                         through_->isChecked() || tab() == Induction ? earlier : std::nullopt,
                         distance_->isHidden() ? 0 : distance_->value(),
                         {},
                         bench_.circuits.source().seed};
  const QString key =
      QString("%1 %2 %3 %4")
          .arg(key_of(circuit), key_of(all.embedding), all.through ? qt(all.through->name()) : "")
          .arg(all.distance);
  if (tab() == Induction) return request_induction(all, key);
  grid_->request(key, [all](const WeightsSource& from, const Task& task) {
    return eigen_grid(from, head_spectra(*from.model, all, task));
  });
  if (head) {
    EigenRequest one = all;
    one.head = head;
    plane_->request(key + " " + qt(head->name()),
                    [one](const WeightsSource& from, const Task& task) {
                      return eigen_plane(from, head_spectra(*from.model, one, task), *one.head);
                    });
    one = {Circuit::FullOv,
           all.embedding,
           circuit == Circuit::FullQk ? std::nullopt : all.through,
           0,
           head,
           all.seed};
    tests_->request(
        key + " " + qt(head->name()), [one](const WeightsSource& from, const Task& task) {
          const HeadCircuit copied{
              .head = *one.head, .embedding = one.embedding, .values_through = one.through};
          return copying_list(from, one, head_spectra(*from.model, one, task).heads[0],
                              copying_tests(*from.model, copied, one.seed, task));
        });
  }
  histogram_->request(key, [all](const WeightsSource& from, const Task& task) {
    return positivity_histogram(from, head_spectra(*from.model, all, task));
  });
}

void EigenPage::request_induction(EigenRequest request, const QString& key) {
  const ScoresPtr scores = bench_.head_scores.scores();
  if (!scores || !request.through)
    return scatter_->wait_for({&bench_.head_scores.job()},
                              "Induction needs two layers, and this model has one.");
  scatter_->request(key + (scores->provenance.start_token ? " bos" : ""),
                    [request, scores](const WeightsSource& from, const Task& task) {
                      return induction_scatter(
                          from, head_spectra(*from.model, request, task),
                          head_spectra(*from.model, {Circuit::FullOv, request.embedding}, task),
                          *scores);
                    });
}

}  // namespace residua::ui
