#include <QCheckBox>
#include <QComboBox>
#include <QSpinBox>

#include "engine/analyses/eigen.h"
#include "ui/pages/pages.h"
#include "ui/panels/embedding_list.h"

namespace residua::ui {
namespace {

enum class EigenTab { OneHead, AllHeads, Induction };

constexpr auto choices_of(EigenTab) {
  using enum EigenTab;
  return std::to_array<Choice<EigenTab>>({{OneHead, "one-head", "One head"},
                                          {AllHeads, "all-heads", "All heads"},
                                          {Induction, "induction", "Induction"}});
}

// "the full OV circuit with the raw embedding"
QString circuit_in_words(Circuit circuit, Embedding embedding) {
  if (circuit == Circuit::Ov) return "the OV matrix alone";
  return QString("the full %1 circuit with %2")
      .arg(circuit == Circuit::FullOv ? "OV" : "QK", embedding_in_words(embedding));
}

HeadShading positivity_shading(const Spectra& spectra, const FoldedModel& weights) {
  const EigenRequest& request = spectra.request;
  HeadShading shading{label_of(request.circuit) + QString(" positivity"), Definition::Positivity};
  for (const HeadSpectrum& each : spectra.heads)
    shading.values[each.head] = static_cast<float>(each.positivity);
  if (request.circuit == Circuit::Ov) {
    shading.source = "It uses no embedding.";
    return shading;
  }
  const Embedding first = weights.resolve(request.embedding, 0);
  const Embedding last = weights.resolve(request.embedding, weights.architecture().n_layers - 1);
  shading.source =
      first == last ? "It uses " + embedding_in_words(first) + "." : "It uses MLP 0 after layer 0.";
  return shading;
}

/// Copying and matching, as the eigenvalues of the heads' circuits show them.
class EigenPage final : public AnalysisPage {
 public:
  explicit EigenPage(Workbench& bench) : AnalysisPage(bench) {
    form_.hold(eigen_);
    circuit_ =
        form_.segments("Circuit", &eigen_.circuit,
                       {"Use the OV matrix alone, with no embedding or unembedding.",
                        "Use the whole path from a token, through OV, to the logits.",
                        "Use the whole path from a query token, through QK, to a key token."});
    embedding_ = make_embedding_list(form_, &eigen_.embedding);
    distance_ = form_.number("Distance", &eigen_.distance, 9999);
    through_ = form_.check("Read through an earlier head", form_.option("via", via_));
    through_->setToolTip(
        "Read the keys, or for OV the values, through the earlier head that is selected on the "
        "Composition page.");
    distance_->setToolTip(
        "With rotary positions, the QK circuit depends on how many tokens back the key is.");
    form_.keep_zoom("grid", grid_);
    form_.keep_zoom("plane", plane_);
    form_.keep_zoom("histogram", histogram_);
    form_.keep_zoom("scatter", scatter_);
    assemble(
        make_tabs(tab_), {{circuit_, embedding_, distance_, through_}},
        {make_splitter(
             "eigenvalues/plane", Qt::Horizontal,
             {{plane_, 56},
              {make_splitter("eigenvalues/tests", Qt::Vertical, {{tests_, 38}, {histogram_, 62}}),
               44}}),
         grid_, scatter_});
    for (AnalysisPanel* panel : {histogram_, grid_, scatter_})
      shade_map_from<EigenAnalysis>(panel, [this](const Spectra& spectra) {
        return positivity_shading(spectra, *bench_.circuits.weights());
      });
  }

  AnalysisPanel* panel_for(const Request& request) const override {
    const auto* eigen = request.as<EigenAnalysis>();
    if (eigen == nullptr) return nullptr;
    return std::map<Drawn, AnalysisPanel*>{{Drawn::Plane, plane_},
                                           {Drawn::Tests, tests_},
                                           {Drawn::Histogram, histogram_},
                                           {Drawn::Grid, grid_},
                                           {Drawn::Induction, scatter_}}
        .at(eigen->chosen_figure());
  }

 private:
  using Drawn = EigenAnalysis::Figure;

  void adopt(const Request& request, Place&) override {
    form_.set(via_, request.as<EigenAnalysis>()->through.has_value());
  }

  // Says which embedding the automatic choice comes to, in the list and under the plane.
  void name_embedding(const EigenAnalysis& eigen, std::optional<HeadId> head) {
    const FoldedModel& weights = *bench_.circuits.weights();
    const auto automatic = [&](Index layer) { return weights.resolve(Embedding::Auto, layer); };
    name_automatic_embedding(*embedding_, automatic(0),
                             automatic(weights.architecture().n_layers - 1));
    if (!head) return;
    const Embedding used =
        eigen.embedding == Embedding::Auto ? automatic(head->layer) : eigen.embedding;
    plane_->set_hint("These are the eigenvalues of " + circuit_in_words(eigen.circuit, used) +
                     ". Positivity near 1 is evidence of " +
                     (eigen.circuit == Circuit::FullQk ? "same-token matching" : "copying") +
                     ", but not proof. Drag to zoom.");
  }

  void refresh() override {
    const Architecture& a = bench_.models.current()->architecture();
    const bool induction = tab_ == EigenTab::Induction;
    const std::optional<HeadId> head = head_for({plane_, tests_});
    const std::optional<HeadId> earlier =
        earlier_head(tab_ == EigenTab::OneHead && head ? head->layer : a.n_layers - 1);
    EigenAnalysis eigen = eigen_;
    if (induction) eigen.circuit = Circuit::FullQk;
    circuit_->setVisible(!induction);
    through_->setVisible(!induction && earlier);
    if (earlier) through_->setText("Through " + qt(earlier->label()));
    name_embedding(eigen, head);
    distance_->setVisible(a.positions == Positions::Rotary && eigen.circuit == Circuit::FullQk);
    if (distance_->isHidden()) eigen.distance = 0;
    if (via_ || induction) eigen.through = earlier;

    const auto ask = [&](AnalysisPanel* panel, Drawn figure, std::optional<HeadId> only) {
      eigen.figure = figure;
      eigen.head = only;
      panel->request(eigen);
    };
    if (induction && (!bench_.head_scores.scores() || !earlier))
      return scatter_->wait_for({&bench_.head_scores.job()},
                                "Induction needs two layers, and this model has one.");
    ask(scatter_, Drawn::Induction, {});
    ask(grid_, Drawn::Grid, {});
    if (head) {
      ask(plane_, Drawn::Plane, head);
      tests_->request(
          EigenAnalysis{.head = head,
                        .embedding = eigen.embedding,
                        .through = eigen.circuit == Circuit::FullQk ? std::nullopt : eigen.through,
                        .figure = Drawn::Tests});
    }
    ask(histogram_, Drawn::Histogram, {});
  }

  EigenAnalysis eigen_;
  EigenTab tab_ = EigenTab::OneHead;
  bool via_ = false;
  Segments* circuit_;
  QComboBox* embedding_;
  QSpinBox* distance_;
  QCheckBox* through_;
  AnalysisPanel* plane_ = new AnalysisPanel(bench_, "Eigenvalues", Definition::Positivity);
  AnalysisPanel* tests_ = new AnalysisPanel(bench_, "Tests of copying", Definition::CopyingTests,
                                            "These always test the full OV circuit.");
  AnalysisPanel* histogram_ =
      new AnalysisPanel(bench_, "Positivity of all heads", Definition::Positivity,
                        "Heads with random weights would gather at zero.");
  AnalysisPanel* grid_ =
      new AnalysisPanel(bench_, "Eigenvalues of all heads", Definition::Positivity,
                        "Each dot is an eigenvalue. Dots on the right are positive, which is "
                        "evidence of copying (OV) or matching (QK). Scroll to zoom.");
  AnalysisPanel* scatter_ = new AnalysisPanel(
      bench_, "Matching against copying", Definition::Positivity,
      "Induction heads both match and copy, so they lie at the top right. The axes come from the "
      "weights, and the colour is the induction score measured on random tokens. Drag to zoom.");
};

}  // namespace

AnalysisPage* make_eigen_page(Workbench& bench) { return new EigenPage(bench); }

}  // namespace residua::ui
