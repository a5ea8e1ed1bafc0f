// For every family: each result over a task against a loop over its prompts, which makes whole runs
// with sites overwritten and takes the metric from all their logits.

#include <numeric>

#include "engine/core/strings.h"
#include "engine/model/forward.h"
#include "engine/paths/logit_paths.h"
#include "engine/paths/selection.h"
#include "engine/paths/tasks/ablation.h"
#include "engine/paths/tasks/changed_scores.h"
#include "engine/paths/tasks/task_paths.h"
#include "tests/support/brute_force.h"
#include "tests/support/checks.h"
#include "tests/support/fixtures.h"
#include "tests/support/tasks.h"

using namespace residua;
using namespace residua::test;

class TaskRunsTest : public QObject {
  Q_OBJECT

  using Edits = BruteForce::Edits;
  using Ids = std::vector<TokenId>;
  using enum SiteKind;

  /// The whole runs of one row's prompts, with the start of an answer after them.
  struct Runs {
    const PromptPair& row;
    BruteForce clean;
    BruteForce corrupt;
  };
  /// Gives the logits of a run that is changed in some way.
  using Change = std::function<Matrix(const Runs&)>;

  static constexpr float kTolerance = 2e-4F;

  Sandbox sandbox_;
  std::shared_ptr<const Model> model_;
  const Architecture* a_ = nullptr;
  HeadId late_;
  // The first two have one length, and so share their means. The last has answers of several
  // tokens.
  const std::vector<PromptPair> rows_{
      row_of({3, 9, 27, 5, 11, 8}, {3, 9, 14, 5, 2, 8}, {{12}}, {{20}}, {{"A", 2}}),
      row_of({3, 7, 4, 21, 6, 8}, {3, 7, 4, 13, 6, 8}, {{12}, {15}, {1}}, {{20}, {2}}, {{"A", 3}}),
      row_of({3, 18, 22, 9}, {3, 10, 22, 9}, {{4, 7}, {5}}, {{6, 11, 2}}, {{"A", 1}})};

  bool has_mlps() const { return a_->mlp != MlpKind::None; }
  Experiment experiment(const std::vector<std::string>& interventions = {},
                        Metric metric = Metric::LogitDifference) const {
    return {model_,
            task_of(rows_, metric),
            {.list = parse_interventions(interventions, *a_), .folded = false}};
  }

  static Ids followed(Ids prompt, const Ids& answer) {
    prompt.insert(prompt.end(), answer.begin(), answer.end() - 1);
    return prompt;
  }

  // The log-probabilities after each position of the prompt and the answer.
  std::vector<std::vector<double>> log_probs(const PromptPair& row, const Ids& answer,
                                             const Change& change) const {
    const Matrix logits = change({row,
                                  {*model_, followed(row.clean.ids, answer)},
                                  {*model_, followed(row.corrupt.ids, answer)}});
    std::vector<std::vector<double>> all;
    for (Index position = 0; position < logits.rows; ++position) {
      const std::vector<float> own = logits.row_range(position, 1).values();
      const double total =
          std::log(std::accumulate(own.begin(), own.end(), 0.0,
                                   [](double sum, float x) { return sum + std::exp(double{x}); }));
      for (double& each : all.emplace_back(own.begin(), own.end())) each -= total;
    }
    return all;
  }

  static Matrix unchanged(const Runs& runs) { return runs.clean.original(Logits); }
  static Matrix corrupted(const Runs& runs) { return runs.corrupt.original(Logits); }

  float naive(const PromptPair& row, const Change& change,
              Metric metric = Metric::LogitDifference) const {
    const Index end = row.length() - 1;
    // The mean log-probability, and the summed probability.
    const auto totals = [&](const AnswerSet& set) {
      std::pair<double, double> sums;
      for (const Ids& answer : set) {
        const auto all = log_probs(row, answer, change);
        double own = 0;
        for (Index i = 0; i < std::ssize(answer); ++i) own += all[end + i][answer[i]];
        sums = {sums.first + own / static_cast<double>(set.size()), sums.second + std::exp(own)};
      }
      return sums;
    };
    if (metric == Metric::LogitDifference)
      return static_cast<float>(totals(row.answer).first - totals(row.versus).first);
    if (metric == Metric::ProbabilityDifference)
      return static_cast<float>(totals(row.answer).second - totals(row.versus).second);
    if (metric == Metric::LogProb) return static_cast<float>(std::log(totals(row.answer).second));
    const auto own = log_probs(row, {0}, change);
    double sum = 0;
    if (metric == Metric::Kl) {
      const std::vector<double> clean = log_probs(row, {0}, unchanged)[end];
      for (std::size_t i = 0; i < clean.size(); ++i)
        sum += std::exp(clean[i]) * (clean[i] - own[end][i]);
      return static_cast<float>(sum);
    }
    double count = 0;
    for (const Ids& answer : row.answer)
      count += static_cast<double>(answer.size()) / static_cast<double>(row.answer.size());
    for (Index i = end; row.clean.ids[i] == row.corrupt.ids[i]; --i, ++count)
      sum += own[i - 1][row.clean.ids[i]];
    return static_cast<float>(-(sum + std::log(totals(row.answer).second)) / count);
  }

  std::vector<float> loop(const Change& change, Metric metric = Metric::LogitDifference) const {
    std::vector<float> values;
    values.reserve(rows_.size());
    for (const PromptPair& row : rows_) values.push_back(naive(row, change, metric));
    return values;
  }

  // Gives a head or an MLP what `source` has for its site: at one position, or at all.
  Edit setting(const BruteForce& run, const Component& part,
               const std::function<Matrix(SiteKind, Index)>& source,
               std::optional<Index> position = {}) const {
    const SiteKind kind = part.is_head() ? Z : MlpOut;
    const Index col = part.is_head() ? part.index * a_->d_head : 0;
    Matrix values =
        source(kind, part.layer).col_range(col, part.is_head() ? a_->d_head : a_->d_model);
    if (position) values = values.row_range(*position, 1);
    return run.replace(kind, part.layer, values, position.value_or(0), col);
  }

  Edit ablating(const Runs& runs, const Component& part, Ablation how,
                std::optional<Index> position = {}) const {
    return setting(
        runs.clean, part,
        [&](SiteKind kind, Index layer) {
          Matrix own = runs.corrupt.original(kind, layer);
          if (how == Ablation::Zero) return runs.clean.zeros(own.rows, own.cols);
          if (how == Ablation::Resample) return own;
          // The last row is alone in its group, but its answers' runs are averaged after its
          // prompt.
          const std::vector<Ids> others =
              &runs.row == &rows_[2] ? std::vector<Ids>{{3, 10, 22, 9, 4, 0}, {3, 10, 22, 9, 6, 11}}
                                     : std::vector{rows_[0].corrupt.ids, rows_[1].corrupt.ids};
          std::vector<float> mean =
              BruteForce(*model_, others[1]).original(kind, layer).row_range(0, own.rows).values();
          const std::vector<float> first =
              BruteForce(*model_, others[0]).original(kind, layer).values();
          const Index shared = &runs.row == &rows_[2] ? std::min<Index>(own.rows, 5) : own.rows;
          for (Index i = 0; i < shared * own.cols; ++i) mean[i] = (mean[i] + first[i]) / 2;
          return Matrix::of(*model_->backend, model_->backend->upload(mean, own.cols));
        },
        position);
  }

  PromptRun traced(const Prompt& prompt, const Interventions& changes,
                   const std::vector<Site>& sites = {}) const {
    const PromptRunRequest request{.prompt = prompt, .sites = sites, .traced = true};
    return intervene(std::make_shared<const PromptRun>(run_prompt(model_, request)), request,
                     changes);
  }

  // The interventions as one prompt takes them.
  static Interventions for_prompt(Interventions changes, const PromptPair& row) {
    for (Intervention& each : changes.list) each = each.placed(row.positions, row.length());
    changes.reference = row.corrupt;
    return changes;
  }

  // Layer 0's MLP if there is one, or else one of its heads.
  Component early() const {
    return has_mlps() ? Component{Component::Kind::Mlp, 0} : Component::of({0, 0});
  }

 private slots:
  // NOLINTNEXTLINE(readability-identifier-naming): Qt Test calls it by this name.
  void initTestCase_data() { add_model_rows(); }

  void init() {
    QFETCH_GLOBAL(const QString, folder);
    model_ = open_model({folder.toStdString()});
    a_ = &model_->architecture;
    late_ = {a_->n_layers - 1, a_->n_heads - 1};
  }

  void each_metric_equals_a_loop() {
    const auto resampled = [&](const Runs& runs) {
      return runs.clean.run({ablating(runs, Component::of({0, 1}), Ablation::Resample)}, Logits);
    };
    for (const Metric metric : kMetrics) {
      const Measurement fast = measure(experiment({"resample:0.1"}, metric));
      CHECK_NEAR(fast.clean, loop(unchanged, metric), kTolerance);
      CHECK_NEAR(fast.corrupt, loop(corrupted, metric), kTolerance);
      CHECK_NEAR(fast.after, loop(resampled, metric), kTolerance);
    }
    std::vector<float> correct = loop(unchanged, Metric::ProbabilityDifference);
    for (float& each : correct) each = each > 0 ? 1 : 0;
    QCOMPARE(measure(experiment()).correct, correct);
  }

  void a_circuit_and_its_minimality_equal_a_loop() {
    const Component kept = Component::of(late_);
    for (const Ablation how : values_of<Ablation>()) {
      Experiment tested = experiment();
      tested.circuit = TaskCircuit::parse(
          {"Early: 0.1 @ A", "Late: " + kept.name() + " " + early().name()}, *a_);
      tested.ablation = how;
      const auto without = [&](const std::vector<Component>& dropped) {
        return loop([&](const Runs& runs) {
          Edits edits;
          for (const Component& each : heads_and_mlps(*a_)) {
            const bool stays = std::ranges::count(dropped, each) == 0;
            if (stays && each == Component::of({0, 1})) {
              for (Index i = 0; i < runs.clean.original(Logits).rows; ++i) {
                if (i != runs.row.position("A")) edits.push_back(ablating(runs, each, how, i));
              }
            } else if (!stays || (each != kept && each != early())) {
              edits.push_back(ablating(runs, each, how));
            }
          }
          return runs.clean.run(edits, Logits);
        });
      };
      const Sweep fast = ablate_in_turn(tested, each_member_and_group(tested.circuit));
      CHECK_NEAR(fast.measured.after, without({}), kTolerance);
      CHECK_NEAR(measure(tested).after, fast.measured.after, 1e-6);
      CHECK_NEAR(measure(tested).corrupt, fast.measured.corrupt, 1e-6);
      if (how == Ablation::Mean) continue;
      CHECK_NEAR(fast.values.column(0), without({Component::of({0, 1})}), kTolerance);
      CHECK_NEAR(fast.values.column(1), without({kept}), kTolerance);
      CHECK_NEAR(fast.values.column(3), without({kept, early()}), kTolerance);
    }
  }

  void the_ablation_sweep_equals_a_loop() {
    for (const auto& [how, at] : {std::pair(Ablation::Mean, "A"), {Ablation::Resample, ""}}) {
      Experiment tested = experiment();
      tested.ablation = how;
      const std::string name = at;
      const std::vector<AblationCell> cells = each_component(*a_, {.names = split_list(name)});
      const Sweep fast = ablate_in_turn(tested, cells);
      for (const Index cell : {Index{1}, a_->n_heads, std::ssize(cells) - 1}) {
        CHECK_NEAR(fast.values.column(cell), loop([&](const Runs& runs) {
                     const auto position =
                         name.empty() ? std::nullopt : std::optional(runs.row.position(name));
                     return runs.clean.run(
                         {ablating(runs, cells[cell].members[0], tested.ablation, position)},
                         Logits);
                   }),
                   kTolerance);
      }
    }
  }

  void every_intervention_acts_as_on_one_prompt() {
    std::vector<std::string> texts{"resample:0.0@A", "freeze:" + late_.name(),
                                   "cut:0.1:1.0.v@A,END"};
    if (has_mlps()) texts.emplace_back("zero:mlp0.3");
    Experiment tested = experiment(texts);
    tested.task = task_of({rows_[0], rows_[1]});
    tested.ablation = Ablation::Zero;
    const Sweep fast = ablate_in_turn(tested, {{"", {Component::of({1, 1})}, {.names = {"END"}}}});
    for (Index i = 0; i < 2; ++i) {
      const auto on_one = [&](const Interventions& changes) {
        const PromptRun run = traced(rows_[i].clean, for_prompt(changes, rows_[i]), {{Logits}});
        return naive(rows_[i], [&](const Runs&) {
          return Matrix::of(*model_->backend, run.sites.at({Logits}));
        });
      };
      Interventions changes = tested.interventions;
      CHECK_NEAR(fast.measured.after[i], on_one(changes), kTolerance);
      changes.list.push_back(Intervention::parse("zero:1.1@END", *a_));
      CHECK_NEAR(fast.values.at(i, 0), on_one(changes), kTolerance);
    }
  }

  void patching_equals_a_loop_in_both_directions() {
    const TaskPtr task = task_of(rows_);
    for (const PatchDirection direction : values_of<PatchDirection>()) {
      const bool noise = direction == PatchDirection::Noise;
      const auto patched = [&](const Component& part, const std::string& name) {
        return loop([&](const Runs& runs) {
          const BruteForce& base = noise ? runs.clean : runs.corrupt;
          const auto donor = [&](SiteKind kind, Index layer) {
            return (noise ? runs.corrupt : runs.clean).original(kind, layer);
          };
          return base.run(
              {setting(base, part, donor,
                       name.empty() ? std::nullopt : std::optional(runs.row.position(name)))},
              Logits);
        });
      };
      const Patching heads = patch(model_, task, {.direction = direction, .with_mlps = true});
      const std::vector<float> slow = patched(Component::of({0, 1}), "");
      CHECK_NEAR(heads.values.column(1), slow, kTolerance);
      if (has_mlps())
        CHECK_NEAR(heads.values.column(a_->n_heads), patched(early(), ""), kTolerance);
      const float clean = average(heads.measured.clean).value;
      const float corrupt = average(heads.measured.corrupt).value;
      const float effect = heads.effect(1).value;
      CHECK_NEAR(noise ? std::lerp(clean, corrupt, effect) : std::lerp(corrupt, clean, effect),
                 average(slow).value, kTolerance);

      const Patching named = patch(model_, task, {PatchSite::HeadByPosition, direction});
      QCOMPARE(named.grid.positions, (std::vector<std::string>{"A", "END"}));
      const std::vector<float> at_a = patched(Component::of({0, 1}), "A");
      CHECK_NEAR(named.values.column(2), at_a, kTolerance);
      CHECK_NEAR(
          patch(model_, task, {.direction = direction, .at = {.names = {"A"}}}).values.column(1),
          at_a, kTolerance);
    }
  }

  // The sender is 0.1 or layer 0's MLP. Attention's whole output is held, so no other head
  // responds.
  void path_patching_equals_a_loop() {
    const TaskPtr task = task_of(rows_);
    const Index last = late_.layer;
    for (const Component& sender : {Component::of({0, 1}), early()}) {
      for (const bool recompute : {false, true}) {
        const auto stream_edits = [&](const Runs& runs) {
          Edits edits = runs.clean.frozen({AttnOut});
          if (!recompute && has_mlps()) edits = edits + runs.clean.frozen({MlpOut});
          const SiteKind kind = sender.is_head() ? AttnOut : MlpOut;
          const Matrix output = sender.is_head() ? runs.clean.original(AttnOut) +
                                                       runs.corrupt.output(sender.head()) -
                                                       runs.clean.output(sender.head())
                                                 : runs.corrupt.original(MlpOut);
          return edits + Edits{runs.clean.replace(kind, 0, output)};
        };
        const auto fast = [&](const std::string& receiver) {
          return patch(model_, task,
                       {PatchSite::Path, PatchDirection::Noise, parse_receivers(receiver, *a_),
                        recompute, true})
              .values.column(sender.is_head() ? sender.index : a_->n_heads);
        };
        CHECK_NEAR(fast("logits"), loop([&](const Runs& runs) {
                     return runs.clean.run(stream_edits(runs), Logits);
                   }),
                   kTolerance);
        CHECK_NEAR(
            fast(late_.name() + ".k"), loop([&](const Runs& runs) {
              const Matrix change = runs.clean.run(stream_edits(runs), ResidPre, last) -
                                    runs.clean.original(ResidPre, last);
              return runs.clean.run(
                  {runs.clean.only_head(late_, runs.clean.reading(last, HeadInput::K, change))},
                  Logits);
            }),
            kTolerance);
        if (!has_mlps()) continue;
        CHECK_NEAR(fast("mlp" + std::to_string(last)), loop([&](const Runs& runs) {
                     return runs.clean.run(
                         {runs.clean.replace(MlpPost, last,
                                             runs.clean.run(stream_edits(runs), MlpPost, last))},
                         Logits);
                   }),
                   kTolerance);
      }
    }
  }

  void attribution_scores_and_attention_equal_those_of_each_prompt() {
    const Experiment tested = experiment({"resample:0.0@A"});
    const FoldedModel weights(model_, false);
    const TaskBreakdowns logit = attribute_task(tested);
    const TaskBreakdowns score = break_down_scores(tested, {late_, "END", "A"});
    const TaskAttention attention = attention_over_task(tested, "END", "A");
    std::vector<float> to_itself;
    for (Index i = 0; i < 3; ++i) {
      const PromptPair& row = rows_[i];
      const PromptRun run = traced(row.clean, for_prompt(tested.interventions, row));
      const Trace trace(weights, run);
      const Index end = row.length() - 1;
      std::vector<float> parts(logit.now[0].components.size());
      for (const Ids& answer : row.answer) {
        for (const Ids& versus : row.versus) {
          const Breakdown one = attribute(trace, {end, answer[0], versus[0]});
          for (std::size_t part = 0; part < parts.size(); ++part)
            parts[part] +=
                one.parts[part].value / static_cast<float>(row.answer.size() * row.versus.size());
        }
      }
      for (Index part = 0; part < std::ssize(parts); ++part)
        CHECK_NEAR(logit.now[0].values.at(i, part), parts[part], kTolerance);
      const ScoreBreakdown one = score_breakdown(trace, {late_, end, row.position("A")});
      for (Index part = 0; part < std::ssize(one.keys.parts); ++part)
        CHECK_NEAR(score.now[1].values.at(i, part), one.keys.parts[part].value, kTolerance);
      CHECK_NEAR(score.now[0].values.at(i, 0), one.queries.parts[0].value, kTolerance);
      CHECK_NEAR(attention.heads.at(i, attention.heads.cols() - 1), one.attention, 1e-5);
      to_itself.push_back(trace.pattern(late_, {row.position("A")}).values().back());
    }
    CHECK_NEAR(attention.of(attention.heads.cols() - 1, 0, 0).value, average(to_itself).value,
               1e-5);
    CHECK_NEAR(logit.before[0].means().total, attribute_task(experiment()).now[0].means().total,
               1e-6);
  }

  void the_lens_equals_a_loop() {
    const TaskLens lens = lens_over_task(experiment({}, Metric::LogProb));
    CHECK_NEAR(lens.now.column(1),
               loop(
                   [&](const Runs& runs) {
                     return runs.clean.run({runs.clean.replace(ResidPost, late_.layer,
                                                               runs.clean.original(ResidPost, 0))},
                                           Logits);
                   },
                   Metric::LogProb),
               kTolerance);
    CHECK_NEAR(lens.now.column(a_->n_layers), lens.measured.clean, kTolerance);
  }

  void a_neuron_adds_what_its_removal_takes_away() {
    if (!has_mlps()) {
      CHECK_REFUSED(attribute_task(experiment(), 0), "no MLPs");
      return;
    }
    const RowBreakdowns neurons = attribute_task(experiment(), late_.layer).now[0];
    const Breakdown means = neurons.means();
    CHECK_NEAR(means.remainder(), 0, kTolerance);
    CHECK_NEAR(means.total,
               attribute_task(experiment()).now[0].means().of({Component::Kind::Mlp, late_.layer}),
               kTolerance);
    const BruteForce run(*model_, rows_[0].clean.ids);
    const auto difference = [&](const Edits& edits) {
      const std::vector<float> logits =
          run.run(run.frozen_scales() + run.frozen({Ln2PostScale}) + edits, Logits)
              .row_range(5, 1)
              .values();
      const auto uncapped = [cap = a_->logit_cap](float x) {
        return cap > 0 ? cap * std::atanh(x / cap) : x;
      };
      return uncapped(logits[12]) - uncapped(logits[20]);
    };
    CHECK_NEAR(
        neurons.values.at(0, 3),
        difference({}) - difference({run.replace(MlpPost, late_.layer, run.zeros(6, 1), 0, 3)}),
        kTolerance);
  }

  void head_scores_follow_the_interventions() {
    const Interventions changes{parse_interventions({"zero:0.*", "cut:0.1:1.0.k"}, *a_)};
    const HeadScores scores = score_heads_under(model_, {.runs = 2, .length = 4}, changes);
    double previous = 0;
    for (Index i = 0; i < 2; ++i) {
      const PromptRunRequest request{
          .prompt = {scores.sequences[i]}, .losses = true, .sites = {{Pattern, 1}}, .traced = true};
      const PromptRun run = intervene(
          std::make_shared<const PromptRun>(run_prompt(model_, request)), request, changes);
      const Index n = run.length();
      const std::vector<float> pattern = model_->backend->download(run.sites.at({Pattern, 1}));
      for (Index query = 1; query < n; ++query)
        previous += pattern[query * n + query - 1] / static_cast<double>(2 * (n - 1));
      CHECK_NEAR(scores.run_losses.at(i, n - 2), run.token_losses.back(), kTolerance);
    }
    CHECK_NEAR(scores.of(HeadScore::PreviousToken, {1, 0}), static_cast<float>(previous), 1e-5);
  }
};

REGISTER_TEST(TaskRunsTest)
#include "task_runs_test.moc"
