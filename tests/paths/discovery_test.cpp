// For every family: edge scores, sets of edges and estimated sweeps, against whole runs of each
// prompt in which one thing at a time is changed by hand.

#include "engine/paths/discovery/discovery.h"

#include <numeric>

#include "engine/compute/cuda/cuda_backend.h"
#include "engine/core/random.h"
#include "engine/model/forward.h"
#include "engine/paths/tasks/ablation.h"
#include "tests/support/brute_force.h"
#include "tests/support/checks.h"
#include "tests/support/fixtures.h"
#include "tests/support/tasks.h"

using namespace residua;
using namespace residua::test;

class DiscoveryTest : public QObject {
  Q_OBJECT

  using enum SiteKind;
  using Outputs = std::vector<Matrix>;  // of each writer

  Sandbox sandbox_;
  fs::path folder_;
  std::shared_ptr<const Model> model_;
  const Architecture* a_ = nullptr;
  EdgeSpace space_;
  // The second differs from its first token on, and the last has answers of several tokens.
  const std::vector<PromptPair> rows_{
      row_of({3, 9, 27, 5, 11, 8}, {3, 9, 14, 5, 2, 8}, {{12}}, {{20}}),
      row_of({4, 7, 21, 8}, {3, 7, 13, 8}, {{12}, {15}}, {{20}, {2}}),
      row_of({3, 18, 22, 9}, {3, 10, 22, 9}, {{4, 7}, {5}}, {{6, 11, 2}})};

  Backend& backend() const { return *model_->backend; }
  Matrix matrix(const Tensor& x) const { return Matrix::of(backend(), x); }
  Matrix scaled(const Matrix& x, float factor) const {
    const Tensor out = backend().tensor(x.rows, x.cols);
    backend().run(ops::Combine{x, out, factor});
    return matrix(out);
  }

  RowResult whole_run(RowPlan plan) const {
    for (const Site site : all_sites(*a_)) plan.keep.push_back({site});
    return forward(*model_, plan);
  }

  Outputs outputs_of(const RowResult& run) const {
    Outputs all;
    for (const Component& writer : space_.writers()) {
      const auto site = [&](SiteKind kind) { return matrix(run.sites.at({kind, writer.layer})); };
      if (!writer.is_head()) {
        all.push_back(site(writer.kind == Component::Kind::Mlp ? MlpOut : Embed));
        continue;
      }
      const Matrix own = site(Result).col_range(writer.index * a_->d_model, a_->d_model);
      all.push_back(!a_->has_output_norms()
                        ? own
                        : divided(own, site(Ln1PostScale))
                              .scaled_by(model_->weights.layers[writer.layer].ln1_post.gain));
    }
    return all;
  }

  // The first row's run, in which each reader's stream has its entry of `added` added to it.
  RowResult run_reading(const Matrix& embedding, const std::map<Index, Matrix>& added) const {
    RowPlan plan{.ids = rows_[0].clean.ids, .edits = {{{Embed}, Edit::Mode::Replace, embedding}}};
    Tensor stream;
    for (const auto& [number, change] : added) {
      const Component& reader = space_.readers()[number];
      if (reader.input()) {
        plan.head_edits.push_back(
            {reader.head(), reader.input().value(), HeadEdit::Mode::AddToStream, change});
      } else if (reader.kind == Component::Kind::Unembed) {
        plan.edits.push_back({{ResidPost, a_->n_layers - 1}, Edit::Mode::Add, change});
      } else {
        plan.keep.push_back({{a_->parallel ? ResidPre : ResidMid, reader.layer},
                             [&](const ConstMatrixRef& x) { stream = backend().clone(x); }});
        plan.edits.push_back(
            {.site = {MlpOut, reader.layer},
             .change = [&, layer = reader.layer, own = change](const MatrixRef& x) {
               backend().run(ops::Combine{mlp_output(*model_, layer, matrix(stream) + own), x});
             }});
      }
    }
    return whole_run(plan);
  }

  double difference_in(const RowResult& run) const {
    const std::vector<float> last =
        matrix(run.sites.at({Logits})).row_range(rows_[0].length() - 1, 1).values();
    return double{last[12]} - last[20];
  }

  // Each round gives every reader the outputs of the round before, so one more step of the model is
  // right after each.
  double naive_set(const EdgeSet& set) const {
    const Outputs corrupt = outputs_of(whole_run({.ids = rows_[0].corrupt.ids}));
    RowResult run = whole_run({.ids = rows_[0].clean.ids});
    const Matrix embedding = matrix(run.sites.at({Embed}));
    for (Index round = 0; round <= 2 * a_->n_layers; ++round) {
      const Outputs live = outputs_of(run);
      std::map<Index, Matrix> added;
      for (Index edge = 0; edge < space_.size(); ++edge) {
        if (set[edge]) continue;
        const Index writer = space_.writer_number(space_.edge(edge).from);
        const Matrix change = corrupt[writer] - live[writer];
        const auto [entry, is_new] =
            added.try_emplace(space_.reader_number(space_.edge(edge).to), change);
        if (!is_new) entry->second = entry->second + change;
      }
      run = run_reading(embedding, added);
    }
    return difference_in(run);
  }

  // A central difference along the writer's change, at these shares of the way to the clean prompt.
  double naive_score(Index edge, const std::vector<float>& shares) const {
    constexpr float kStep = 0.004F;
    const Outputs clean = outputs_of(whole_run({.ids = rows_[0].clean.ids}));
    const Outputs corrupt = outputs_of(whole_run({.ids = rows_[0].corrupt.ids}));
    const Index writer = space_.writer_number(space_.edge(edge).from);
    const Index reader = space_.reader_number(space_.edge(edge).to);
    double sum = 0;
    for (const float share : shares) {
      const Matrix embedding = corrupt[0] + scaled(clean[0] - corrupt[0], share);
      for (const float step : {kStep, -kStep})
        sum += difference_in(run_reading(
                   embedding, {{reader, scaled(clean[writer] - corrupt[writer], step)}})) /
               (2 * step);
    }
    return sum / static_cast<double>(shares.size());
  }

  // The same model, but token 36 has moved only a little way from token 9 towards token 27. A sweep
  // between them is then so nearly linear that its estimates must be its values.
  std::shared_ptr<const Model> with_close_tokens(float share) const {
    auto close = std::make_shared<Model>(*model_);
    const Tensor table = backend().clone(model_->weights.embed);
    backend().run(ops::Combine{table.row_range(9, 1), table.row_range(36, 1), 1 - share});
    backend().run(ops::Combine{table.row_range(27, 1), table.row_range(36, 1), share, true});
    close->weights.embed = {table, table.buffer};
    return close;
  }

  static std::vector<float> changes_in(const Sweep& sweep, const std::vector<float>& base) {
    std::vector<float> all;
    for (Index cell = 0; cell < sweep.values.cols(); ++cell) {
      const float mean = average(differences(sweep.values.column(cell), base)).value;
      all.push_back(std::isnan(mean) ? 0 : mean);
    }
    return all;
  }

  static double tolerance_for(const std::vector<float>& exact) {
    return 0.06 * distance(exact, std::vector<float>(exact.size())) + 1e-5;
  }

  TaskPtr close_task(Metric metric) const {
    return task_of({row_of({3, 5, 9, 11, 8}, {3, 5, 36, 11, 8}, {{12}}, {{20}}),
                    row_of({3, 9, 22, 7}, {3, 36, 22, 7}, {{4, 7}, {5}}, {{6, 11, 2}})},
                   metric);
  }

 private slots:
  // NOLINTNEXTLINE(readability-identifier-naming): Qt Test looks for this name.
  void initTestCase_data() { add_model_rows(); }

  void init() {
    QFETCH_GLOBAL(const QString, folder);
    folder_ = folder.toStdString();
    model_ = open_model({folder_});
    a_ = &model_->architecture;
    space_ = EdgeSpace(*a_);
  }

  void edges_are_numbered_once_each() {
    for (Index number = 0; number < space_.size(); ++number) {
      const StreamEdge edge = space_.edge(number);
      QCOMPARE(space_.number_of(StreamEdge::parse(end_name(edge.from), end_label(edge.to), *a_)),
               number);
    }
    CHECK_REFUSED(StreamEdge::parse("1.0", "1.1.q", *a_),
                  "L1H0 does not write before L1H1.q reads");
    if (a_->parallel) CHECK_REFUSED(StreamEdge::parse("0.0", "mlp0", *a_), "does not write before");
  }

  void scores_are_the_slopes_along_each_edge() {
    const TaskPtr task = task_of({rows_[0]});
    const EdgeScores plain = score_edges(*model_, *task, {EdgeMethod::CleanGradient});
    const EdgeScores integrated = score_edges(*model_, *task, {.steps = 2});
    Random random(0);
    std::vector<Index> edges = integrated.largest(3);
    for (int i = 0; i < 5; ++i) edges.push_back(random.below(space_.size()));
    for (const Index edge : edges) {
      CHECK_NEAR(plain.scores[edge], static_cast<float>(naive_score(edge, {1})),
                 0.003 + 0.02 * std::abs(plain.scores[edge]));
      CHECK_NEAR(integrated.scores[edge], static_cast<float>(naive_score(edge, {0, 0.5F})),
                 0.003 + 0.02 * std::abs(integrated.scores[edge]));
    }
  }

  // The edges out of the embedding are all the ways in which the prompts differ.
  void integrated_scores_add_up_to_the_gap_for_every_metric() {
    for (const Metric metric : kMetrics) {
      const TaskPtr task = task_of(rows_, metric);
      const EdgeScores scored = score_edges(*model_, *task, {.steps = 100});
      const Measurement measured = measure({model_, task});
      CHECK_NEAR(scored.measured.clean, measured.clean, 2e-4);
      CHECK_NEAR(scored.measured.corrupt, measured.corrupt, 2e-4);
      float sum = 0;
      for (Index reader = 0; reader < std::ssize(space_.readers()); ++reader)
        sum += scored.scores[space_.first_edge(reader)];
      CHECK_NEAR(sum, average(measured.gaps()).value,
                 0.06 * distance(measured.clean, measured.corrupt));
    }
  }

  void a_set_of_edges_is_really_run() {
    Random random(0);
    std::vector<EdgeSet> sets{EdgeSet(space_.size(), true), EdgeSet(space_.size(), false)};
    for (const float share : {0.3F, 0.8F}) {
      for (auto&& has : sets.emplace_back(space_.size())) has = random.uniform(0, 1) < share;
    }
    for (const Metric metric : {Metric::Kl, Metric::LogitDifference}) {
      const Sweep sweep = run_edge_sets(*model_, *task_of(rows_, metric), sets);
      CHECK_NEAR(sweep.values.column(0), sweep.measured.clean, 2e-4);
      CHECK_NEAR(sweep.values.column(1), sweep.measured.corrupt, 2e-4);
      for (Index set = 2; metric != Metric::Kl && set < 4; ++set)
        CHECK_NEAR(sweep.values.at(0, set), static_cast<float>(naive_set(sets[set])), 3e-4);
    }
    const Index last = space_.size() - 1;
    sets[0][last] = false;
    CHECK_NEAR(patch_edge(*model_, *task_of(rows_), space_.edge(last)).values.at(0, 0),
               static_cast<float>(naive_set(sets[0])), 3e-4);
  }

  void the_emulated_card_finds_the_same() {
    if (!std::set<fs::path>{"gpt2", "olmo2"}.contains(folder_.filename())) return;
    const TaskPtr task = task_of({rows_[0]}, Metric::ProbabilityDifference);
    const auto found_on = [&](const Model& model) {
      return measure_circuits(
          model, *task, std::make_shared<const EdgeScores>(score_edges(model, *task, {.steps = 2})),
          {space_.size()});
    };
    const Discovery card =
        found_on(*open_model({folder_}, cuda::make_backend(Precision::Float32, 2)));
    CHECK_NEAR(card.scored->scores, found_on(*model_).scored->scores, 1e-6);
    CHECK_NEAR(card.sets.values.column(0), card.sets.measured.clean, 1e-6);
  }

  void estimates_are_exact_for_a_small_change() {
    // Models differ a hundredfold in how much a given change does.
    const EdgeScores trial =
        score_edges(*with_close_tokens(0.01F), *close_task(Metric::LogitDifference), {});
    const float gentle = 3e-5F / std::abs(trial.scores[trial.largest(1)[0]]);
    const float measurable = 6e-6F / std::abs(average(trial.measured.gaps()).value);
    const auto close = with_close_tokens(std::min(0.1F, std::max(gentle, measurable)));
    std::vector<PatchRequest> requests;
    for (const PatchSite site : kPatchSites) {
      if (site != PatchSite::MlpOut || a_->mlp != MlpKind::None) requests.push_back({site});
    }
    for (const bool recompute : {false, true})
      requests.push_back(
          {PatchSite::Path, PatchDirection::Noise,
           parse_receivers(a_->mlp == MlpKind::None ? "1.0.q,1.1.v" : "1.0.k,mlp1", *a_), recompute,
           true});
    for (PatchRequest& request : requests) {
      if (is_by_position(request.site)) request.at.numbers = {1, 2, 3};
      const Patching exact = patch(close, close_task(Metric::LogitDifference), request);
      request.estimates = Estimates::Only;
      const Patching estimated = patch(close, close_task(Metric::LogitDifference), request);
      const std::vector<float>& base = request.direction == PatchDirection::Noise
                                           ? exact.measured.clean
                                           : exact.measured.corrupt;
      QVERIFY(estimated.is_estimate(0) && !exact.is_estimate(0));
      CHECK_NEAR(changes_in(estimated, base), changes_in(exact, base),
                 tolerance_for(changes_in(exact, base)));
    }

    const Experiment experiment{
        .model = close, .task = close_task(Metric::LogProb), .ablation = Ablation::Resample};
    const Sweep exact = ablate_in_turn(experiment, each_component(*a_, {}));
    const std::vector<float> wanted = changes_in(exact, exact.measured.clean);
    CHECK_NEAR(
        changes_in(ablate_in_turn(experiment, each_component(*a_, {}), {}, {}, Estimates::Only),
                   exact.measured.clean),
        wanted, tolerance_for(wanted));
  }

  void exact_values_replace_the_largest_estimates_first() {
    const TaskPtr task = task_of({rows_[0]});
    PatchRequest request{PatchSite::HeadByPosition};
    const Patching exact = patch(model_, task, request);
    request.estimates = Estimates::Only;
    const Patching estimated = patch(model_, task, request);
    request.estimates = Estimates::First;
    std::optional<Patching> halfway;
    const Patching last = patch(model_, task, request, {}, [&](const Patching& so_far) {
      if (!halfway && std::ranges::count(so_far.estimated, false) > 0) halfway = so_far;
    });
    QVERIFY(last.estimated.empty() && halfway);
    CHECK_NEAR(last.effects(), exact.effects(), 1e-5);
    std::vector<float> wanted = estimated.effects();
    for (const Index cell : largest_in_size(estimated.effects(), 8))
      wanted[cell] = exact.effect(cell).value;
    CHECK_NEAR(halfway.value().effects(), wanted, 1e-5);
    QCOMPARE(std::ranges::count(halfway.value().estimated, false), 8);
  }
};

REGISTER_TEST(DiscoveryTest)
#include "discovery_test.moc"
