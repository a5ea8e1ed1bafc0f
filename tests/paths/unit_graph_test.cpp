// For every family: a graph against whole runs of the prompt. Without biases the frozen model is
// linear, so its parts must leave no remainder.

#include "engine/paths/discovery/unit_graph.h"

#include <numeric>

#include "engine/units/spaces/neuron_mixtures.h"
#include "engine/units/spaces/registry.h"
#include "tests/support/brute_force.h"
#include "tests/support/checks.h"
#include "tests/support/fixtures.h"

using namespace residua;
using namespace residua::test;

class UnitGraphTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;
  std::shared_ptr<const Model> model_;
  const GraphRequest request_{{3, 9, 27, 5, 11, 8, 4}, {5, 12, 20}, kNeuronSpace, 20};

  bool has_mlps() const { return model_->architecture.mlp != MlpKind::None; }

  float difference_with(const BruteForce& runs, const BruteForce::Edits& edits) const {
    const std::vector<float> logits = runs.run(edits, SiteKind::Logits).row_range(5, 1).values();
    return logits[12] - logits[20];
  }

  BruteForce::Edits scaling(const BruteForce& runs, const GraphNode& node, float factor) const {
    const Tensor value = model_->backend->upload(std::array{factor * node.activation}, 1);
    return {runs.replace(neuron_site(model_->architecture, 0).kind, node.unit.layer,
                         Matrix::of(*model_->backend, value), node.position, node.unit.index)};
  }

 private slots:
  // NOLINTNEXTLINE(readability-identifier-naming): Qt Test looks for this name.
  void initTestCase_data() { add_model_rows(); }

  void init() {
    QFETCH_GLOBAL(const QString, folder);
    model_ = open_model({folder.toStdString()});
  }

  void parts_add_up_with_no_remainder() {
    if (!has_mlps()) {
      CHECK_REFUSED(unit_graph(model_, request_), "This model has no MLPs");
      return;
    }
    for (const UnitSpace* space : spaces_in(model_->architecture)) {
      GraphRequest request = request_;
      request.space = space->traits().key;
      if (request.space == kHeadSpace)
        CHECK_REFUSED(unit_graph(model_, request), "no single direction");
      // Random directions are no basis of their site, so they do leave something over.
      if (request.space == kHeadSpace || request.space == kRandomSpace) continue;
      if (request.space != kNeuronSpace) request.target.versus.reset();
      const UnitGraph graph = unit_graph(without_biases(*model_), request);
      QCOMPARE(graph.nodes.size(), 20U);
      CHECK_NEAR(graph.inflow.remainder, 0, 2e-4);
      CHECK_NEAR(std::reduce(graph.tokens.begin(), graph.tokens.end()), graph.total, 2e-4);
      for (const GraphNode& node : graph.nodes) {
        QVERIFY(node.position > 0 && node.position <= 5);
        CHECK_NEAR(node.inflow.remainder, 0, 2e-4 * (1 + std::abs(node.activation)));
      }
    }
  }

  // With every unit as a node, each one's attribution is what flows out along its edges.
  void attributions_flow_along_the_edges() {
    if (!has_mlps()) return;
    GraphRequest request = request_;
    request.top = 1000;
    const UnitGraph graph = unit_graph(model_, request);
    std::vector<float> flows(graph.nodes.size());
    const auto add = [&](const Inflow& inflow, float slope) {
      for (const GraphInput& input : inflow.inputs) {
        if (input.kind == GraphInput::Kind::Node) flows[input.from] += input.weight * slope;
      }
    };
    add(graph.inflow, 1);
    std::vector<float> attributions;
    for (const GraphNode& node : graph.nodes) {
      add(node.inflow, node.slope);
      attributions.push_back(node.attribution());
    }
    CHECK_NEAR(flows, attributions, 2e-4);
    QVERIFY(
        std::ranges::is_sorted(attributions, std::greater(), [](float x) { return std::abs(x); }));
  }

  void effects_are_really_measured() {
    if (!has_mlps()) return;
    const BruteForce runs(*model_, request_.ids);
    const UnitGraph graph = unit_graph(model_, request_);
    CHECK_NEAR(graph.total, difference_with(runs, {}), 2e-4);
    for (const GraphNode& node : graph.nodes)
      CHECK_NEAR(graph.total - node.effect, difference_with(runs, scaling(runs, node, 0)), 2e-4);

    const GraphNode& first = graph.nodes[0];
    const GraphNode& second =
        *std::ranges::find(graph.nodes.rbegin(), graph.nodes.rend(), first.unit.layer,
                           [](const GraphNode& node) { return node.unit.layer; });
    QVERIFY(&first != &second);
    CHECK_NEAR(scale_units(model_, request_, {{{first, second}, -2}})[0].total,
               difference_with(runs, scaling(runs, first, -2) + scaling(runs, second, -2)), 3e-4);
  }
};

REGISTER_TEST(UnitGraphTest)
#include "unit_graph_test.moc"
