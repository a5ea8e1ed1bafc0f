// Models whose circuits were put in by hand, and what discovery refuses.

#include "engine/circuits/composition.h"
#include "engine/paths/discovery/discovery.h"
#include "engine/paths/discovery/unit_graph.h"
#include "tests/support/checks.h"
#include "tests/support/fixtures.h"
#include "tests/support/tasks.h"

using namespace residua;
using namespace residua::test;

class PlantedDiscoveryTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;
  const std::shared_ptr<const Model> induction_ = open_model({sandbox_.planted_model()});
  // In each row the corrupt prompt has other tokens in both places of the pair that is repeated.
  // Its last token is new, or follows another pair, so that the query, the key and the value all
  // matter.
  const TaskPtr task_ =
      task_of({row_of({0, 3, 4, 9, 10, 3}, {0, 6, 7, 9, 10, 9}, {{4}}, {{10}}),
               row_of({0, 2, 8, 5, 11, 12, 8}, {0, 2, 1, 13, 11, 12, 11}, {{5}}, {{12}})});

  static std::set<std::string> names_of(const EdgeSpace& space, const std::vector<Index>& edges) {
    std::set<std::string> names;
    for (const Index edge : edges)
      names.insert(end_name(space.edge(edge).from) + ">" + end_name(space.edge(edge).to));
    return names;
  }

 private slots:
  void the_induction_circuit_is_recovered_exactly() {
    const auto scored =
        std::make_shared<const EdgeScores>(score_edges(*induction_, *task_, {.steps = 20}));
    const std::set<std::string> planted{"embed>0.1.v", "0.1>1.0.k", "embed>1.0.q", "embed>1.0.v",
                                        "1.0>logits"};
    QCOMPARE(names_of(scored->space, scored->largest(5)), planted);
    QCOMPARE(names_of(scored->space, backbone_of(scored->space, scored->largest(5), 9)), planted);
    QCOMPARE(members_of(scored->space, scored->largest(5)),
             (std::vector{Component::of({0, 1}), Component::of({1, 0})}));

    const Discovery found =
        measure_circuits(*induction_, *task_, scored, {0, 1, 2, 3, 4, 5, 6, scored->space.size()});
    QCOMPARE(found.circuit_size(), 5);
    CHECK_NEAR(found.faithfulness(0).value, 0, 1e-6);
    CHECK_NEAR(found.faithfulness(5).value, 1, 0.01);
    CHECK_NEAR(found.faithfulness(scored->space.size()).value, 1, 1e-5);
  }

  void one_edges_composition_score_is_that_of_the_map() {
    const FoldedModel weights(induction_);
    for (const HeadInput kind : kHeadInputs)
      CHECK_NEAR(composition_score(weights, {0, 1}, {1, 0}, kind),
                 composition(weights, kind, 0).raw_of({0, 1}, {1, 0}), 1e-5);
  }

  void scores_fill_in_and_can_be_cancelled() {
    std::vector<PromptPair> rows(60, task_->rows[0]);
    std::stop_source stop;
    Index seen = 0;
    const auto cancel = [&](const EdgeScores& so_far) {
      seen = so_far.measured.rows_done;
      CHECK_NEAR(so_far.scores, score_edges(*induction_, *task_of({rows[0]}), {}).scores, 1e-3);
      stop.request_stop();
    };
    QVERIFY_THROWS_EXCEPTION(
        Cancelled, score_edges(*induction_, *task_of(rows), {}, {stop.get_token()}, cancel));
    QVERIFY(seen > 0 && seen < 60);
    QVERIFY_THROWS_EXCEPTION(
        Cancelled,
        patch_edge(*induction_, *task_, {{}, {Component::Kind::Unembed}}, {stop.get_token()}));
    QVERIFY_THROWS_EXCEPTION(Cancelled, unit_graph(open_model({sandbox_.planted_neurons()}),
                                                   {{0, 7}, {1, 11}}, {stop.get_token()}));
  }

  void what_cannot_work_is_refused() {
    const PromptPair& row = task_->rows[0];
    CHECK_REFUSED(
        score_edges(*induction_, *task_of({row}, Metric::Kl), {EdgeMethod::CleanGradient}),
        "gradient of zero");
    CHECK_REFUSED(score_edges(*induction_,
                              *task_of({row_of(row.clean.ids, row.clean.ids, {{4}}, {{10}})}), {}),
                  "are the same");
    CHECK_REFUSED(EdgeSpace(open_model({"tiny-0l"})->architecture), "no layers");
    CHECK_REFUSED(unit_graph(open_model({sandbox_.planted_neurons()}), {{0, 7}, {0, 11}}),
                  "position 0");
  }

  // The model has no weights for the width that it claims, so any work on it would fail otherwise.
  void a_job_too_large_for_memory_is_refused_at_once() {
    auto huge = std::make_shared<Model>(*open_model({sandbox_.planted_neurons()}));
    huge->architecture.d_mlp = Index{1} << 40;
    CHECK_REFUSED(score_edges(*huge, *task_, {}),
                  "Following the edges of a row of 6 tokens needs about");
    CHECK_REFUSED(unit_graph(huge, {{0, 7, 8}, {2, 11}}), "A graph of 3 tokens needs about");
  }
};

REGISTER_TEST(PlantedDiscoveryTest)
#include "planted_discovery_test.moc"
