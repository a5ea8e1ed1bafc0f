#include <QCheckBox>
#include <QComboBox>
#include <QSpinBox>

#include "engine/analyses/eigen.h"
#include "ui/pages/pages.h"

namespace residua::ui {
namespace {

enum class EigenTab { OneHead, AllHeads, Induction };

constexpr auto choices_of(EigenTab) {
  using enum EigenTab;
  return std::to_array<Choice<EigenTab>>({{OneHead, "one-head", "One head"},
                                          {AllHeads, "all-heads", "All heads"},
                                          {Induction, "induction", "Induction"}});
}

/// Copying and matching, as the eigenvalues of the heads' circuits show them.
class EigenPage final : public AnalysisPage {
 public:
  explicit EigenPage(Workbench& bench) : AnalysisPage(bench) {
    form_.hold(eigen_);
    circuit_ = form_.segments("Circuit", &eigen_.circuit);
    distance_ = form_.number("Distance", &eigen_.distance, 9999);
    through_ = form_.check("Via", form_.option("via", via_));
    through_->setToolTip(
        "Read keys, or values, through the earlier head chosen on the Composition page");
    form_.keep_zoom("grid", grid_);
    assemble(
        make_tabs(tab_),
        {{distance_, through_, form_.list("Token vectors", &eigen_.embedding), circuit_}},
        {make_splitter(
             Qt::Vertical,
             {{plane_, 60}, {make_splitter(Qt::Horizontal, {{tests_, 35}, {histogram_, 65}}), 40}}),
         grid_, scatter_});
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
    through_->setText(earlier ? "Via " + qt(earlier->name()) : "Via");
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
  QSpinBox* distance_;
  QCheckBox* through_;
  AnalysisPanel* plane_ =
      new AnalysisPanel(bench_, "Eigenvalues",
                        "Positivity is evidence of copying, not proof: GPT-2's best name mover, "
                        "9.9, has an OV positivity of only 0.12.");
  AnalysisPanel* tests_ =
      new AnalysisPanel(bench_, "Tests of copying", "Shares of a random sample of tokens.");
  AnalysisPanel* histogram_ =
      new AnalysisPanel(bench_, "Positivity of all heads", "Random heads gather at zero.");
  AnalysisPanel* grid_ = new AnalysisPanel(bench_, "Eigenvalues of all heads",
                                           "Dots to the right are positive: evidence of copying or "
                                           "matching, not proof. Scroll to zoom.");
  AnalysisPanel* scatter_ =
      new AnalysisPanel(bench_, "Matching against copying",
                        "Induction heads both match and copy, and sit at the top right. The colour "
                        "is measured, not read from weights.");
};

}  // namespace

AnalysisPage* make_eigen_page(Workbench& bench) { return new EigenPage(bench); }

}  // namespace residua::ui
