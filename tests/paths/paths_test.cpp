// For every family, with random gains and biases: each decomposition against taking its parts out
// of whole runs, and each intervention and sweep against overwriting sites in them.

#include <numeric>

#include "engine/model/forward.h"
#include "engine/paths/attention.h"
#include "engine/paths/logit_paths.h"
#include "engine/paths/score_paths.h"
#include "engine/paths/terms.h"
#include "tests/support/brute_force.h"
#include "tests/support/checks.h"
#include "tests/support/fixtures.h"
#include "tests/support/tasks.h"

using namespace residua;
using namespace residua::test;
using enum SiteKind;
using Edits = BruteForce::Edits;

namespace {

constexpr float kClose = 3e-4F;

double uncapped(double value, double cap) {
  return cap > 0 ? cap * std::atanh(value / cap) : value;
}

}  // namespace

class PathsTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;
  std::shared_ptr<const Model> model_;
  const Architecture* a_ = nullptr;
  std::unique_ptr<FoldedModel> weights_;
  std::unique_ptr<BruteForce> slow_;
  std::shared_ptr<const PromptRun> run_;
  const Prompt prompt_{.ids = {3, 9, 27, 5, 11, 30, 8}, .has_start_token = true};
  const Prompt other_{.ids = {3, 9, 14, 5, 2, 30, 8}, .has_start_token = true};
  const PromptRunRequest request_{.prompt = prompt_, .losses = true, .traced = true};
  const Answer answer_{5, 12, 20};
  const HeadId early_{0, 1};
  HeadId late_;

  Trace trace() const { return {*weights_, *run_}; }
  static bool is_written(const Component& component) {
    return component.kind < Component::Kind::AttentionBias;
  }

  // Before any cap. With no `versus`, less the mean.
  float logit(const Edits& edits, const Answer& answer) const {
    std::vector<float> row = slow_->run(edits, Logits).row_range(answer.position, 1).values();
    for (float& value : row) value = static_cast<float>(uncapped(value, a_->logit_cap));
    return row[answer.token] - (answer.versus ? row[*answer.versus] : mean_loss(row));
  }
  float drop(const Edits& edits, const Answer& answer) const {
    return logit({}, answer) - logit(edits, answer);
  }

  // The values that one head makes under `edits`, with all else as it was.
  Edits through_values(HeadId head, const Matrix& values) const {
    return slow_->frozen_scales() + slow_->frozen({Z, MlpOut}) +
           Edits{slow_->only_head(head, {slow_->replace(V, head.layer, values)})};
  }

  // Every score of `late_`, with its queries from one run and its keys from another.
  std::vector<float> scores(const Edits& for_queries, const Edits& for_keys) const {
    const auto input = [&](HeadInput side, const Edits& edits) {
      const SiteKind site = BruteForce::site_of(side, *a_);
      return slow_->replace(site, late_.layer, slow_->run(edits, site, late_.layer));
    };
    std::vector<float> all =
        slow_
            ->run({input(HeadInput::Q, for_queries), input(HeadInput::K, for_keys)}, Scores,
                  late_.layer)
            .row_range(late_.head * 7, 7)
            .values();
    for (float& value : all)
      value = std::isinf(value) ? NAN : static_cast<float>(uncapped(value, a_->score_cap));
    return all;
  }

  // Query 6 on key 5, less the mean of the other keys in view.
  float score(const Edits& for_queries, const Edits& for_keys) const {
    const std::vector<float> all = scores(for_queries, for_keys);
    std::vector<float> others;
    for (const Index key : {1, 2, 3, 4, 6}) others.push_back(all[42 + key]);
    return all[42 + 5] - mean_effect(others);
  }

  PromptRun with(const std::vector<std::string>& texts, bool folded = true) const {
    Interventions all{.reference = other_, .folded = folded};
    for (const std::string& text : texts) all.list.push_back(Intervention::parse(text, *a_));
    return intervene(run_, request_, all);
  }
  float loss_with(const std::vector<std::string>& texts) const {
    return mean_loss(with(texts).token_losses);
  }
  std::string cut(const char* input) const { return "cut:0.1:" + late_.name() + "." + input; }

  TaskPtr pair(Metric metric) const {
    return task_of({row_of(prompt_.ids, other_.ids, {{12}}, {{20}})}, metric);
  }
  static float patched_metric(const Patching& sweep, Index cell) {
    return std::lerp(sweep.measured.corrupt[0], sweep.measured.clean[0], sweep.effect(cell).value);
  }

  float naive_metric(const BruteForce& run, const Edits& edits, Metric metric) const {
    const std::vector<float> all = run.run(edits, Logits).values();
    const auto log_prob = [&](Index position, TokenId token) {
      const auto row = std::span(all).subspan(position * a_->d_vocab_out, a_->d_vocab_out);
      return row[token] -
             std::log(std::accumulate(row.begin(), row.end(), 0.0,
                                      [](double sum, float x) { return sum + std::exp(x); }));
    };
    return static_cast<float>(metric == Metric::Loss
                                  ? -(log_prob(4, 30) + log_prob(5, 8) + log_prob(6, 12)) / 3
                                  : log_prob(6, 12) -
                                        (metric == Metric::LogProb ? 0 : log_prob(6, 20)));
  }

  Edits naive_patch(const BruteForce& corrupt, PatchSite site, Index row, Index col) const {
    const auto whole = [&](SiteKind kind) {
      return corrupt.replace(kind, row, slow_->original(kind, row));
    };
    if (site <= PatchSite::MlpOut) {
      const SiteKind kind = std::array{ResidPre, AttnOut, MlpOut}.at(static_cast<int>(site));
      return {corrupt.replace(kind, row, slow_->original(kind, row).row_range(col, 1), col)};
    }
    if (site == PatchSite::HeadByPosition) {
      const Index layer = row / a_->n_heads;
      const Index first = row % a_->n_heads * a_->d_head;
      return {corrupt.replace(
          Z, layer, slow_->original(Z, layer).row_range(col, 1).col_range(first, a_->d_head), col,
          first)};
    }
    const SiteKind kind =
        site == PatchSite::Head ? Z
        : site == PatchSite::Pattern
            ? Pattern
            : BruteForce::site_of(
                  kHeadInputs.at(static_cast<int>(site) - static_cast<int>(PatchSite::Q)), *a_);
    return {corrupt.only_head({row, col}, {whole(kind)})};
  }

 private slots:
  // NOLINTNEXTLINE(readability-identifier-naming): Qt Test calls it by this name.
  void initTestCase_data() { add_model_rows(); }

  void init() {
    QFETCH_GLOBAL(const QString, folder);
    model_ = open_model({folder.toStdString()});
    a_ = &model_->architecture;
    late_ = {a_->n_layers - 1, a_->n_heads - 1};
    weights_ = std::make_unique<FoldedModel>(model_);
    slow_ = std::make_unique<BruteForce>(*model_, prompt_.ids);
    run_ = std::make_shared<const PromptRun>(run_prompt(model_, request_));
    QVERIFY(a_->n_layers > 1);
  }

  void a_logit_is_the_sum_of_its_parts() {
    for (const Answer& answer : {answer_, Answer{6, 4}}) {
      const Breakdown parts = attribute(trace(), answer);
      CHECK_NEAR(parts.total - parts.of({Component::Kind::SoftCap}), logit({}, answer), kClose);
      CHECK_NEAR(parts.remainder(), 0, kClose);
      for (const Part& part : parts.parts) {
        if (is_written(part.component))
          CHECK_NEAR(part.value, drop(slow_->without(part.component), answer), kClose);
      }
    }
  }

  void a_head_s_part_splits_by_source_and_position() {
    const TokenShares sources = head_sources(trace(), answer_, late_);
    CHECK_NEAR(sources.remainder(), 0, kClose);
    const std::vector<float> effects = logit_effects(trace(), late_);
    for (Index i = 0; i <= answer_.position; ++i) {
      const Edit unread =
          slow_->replace(V, late_.layer, slow_->constant_values(late_.layer).row_range(i, 1), i);
      CHECK_NEAR(sources.shares[i],
                 drop(through_values(late_, slow_->run({unread}, V, late_.layer)), answer_),
                 kClose);
      CHECK_NEAR(effects[i + 1],
                 drop(slow_->without(Component::of(late_)), {i, prompt_.ids[i + 1]}), kClose);
    }
  }

  void virtual_heads_are_paths_through_two() {
    const auto path = [&](HeadId first, HeadId second) {
      return through_values(second,
                            slow_->run(slow_->without(Component::of(first)), V, second.layer));
    };
    const VirtualHeads heads = virtual_heads(trace(), answer_);
    QCOMPARE(std::ssize(heads.pairs),
             a_->n_heads * a_->n_heads * a_->n_layers * (a_->n_layers - 1) / 2);
    CHECK_NEAR(heads.remainder(), 0, kClose);
    for (const VirtualHead& pair : heads.pairs)
      CHECK_NEAR(pair.value, drop(path(pair.first, pair.second), answer_), kClose);
    CHECK_NEAR(edge_effects(trace(), {early_, late_, HeadInput::V})[4],
               drop(path(early_, late_), {3, prompt_.ids[4]}), kClose);
    const auto pattern = [&](HeadId id) {
      return slow_->original(Pattern, id.layer).row_range(id.head * 7, 7);
    };
    CHECK_NEAR(attention_patterns(*run_, {.heads = {late_}, .through = early_}).heads[0].values,
               (pattern(late_) * pattern(early_)).values(), 1e-5);
  }

  void the_lens_skips_the_later_layers() {
    const LogitLens lens = logit_lens(trace(), answer_);
    for (Index layer = 0; layer <= a_->n_layers; ++layer) {
      const Matrix stream =
          layer == 0 ? slow_->original(ResidPre) : slow_->original(ResidPost, layer - 1);
      const std::vector<float> row =
          slow_->run({slow_->replace(ResidPost, late_.layer, stream)}, Logits)
              .row_range(2, 1)
              .values();
      QCOMPARE(lens.top[layer * 6 + 2].id, std::ranges::max_element(row) - row.begin());
      CHECK_NEAR(lens.differences[layer * 6 + 2], row[12] - row[20], kClose);
    }
  }

  void a_score_is_the_sum_of_its_pairs() {
    const ScoreBreakdown parts = score_breakdown(trace(), {late_, 6, 5});
    CHECK_NEAR(parts.keys.remainder(), 0, kClose);
    CHECK_NEAR(parts.queries.remainder(), 0, kClose);
    const float all = score({}, {});
    CHECK_NEAR(parts.keys.total - parts.keys.of({Component::Kind::SoftCap}), all, kClose);
    const std::size_t side = parts.keys.parts.size();
    for (std::size_t i = 0; i < side; ++i) {
      if (!is_written(parts.keys.parts[i].component)) continue;
      const Edits gone = slow_->without(parts.keys.parts[i].component);
      CHECK_NEAR(parts.queries.parts[i].value, all - score(gone, {}), kClose);
      CHECK_NEAR(parts.keys.parts[i].value, all - score({}, gone), kClose);
      const Edits embedding = slow_->without({Component::Kind::Embed});
      CHECK_NEAR(parts.pairs[i],
                 all - score(embedding, {}) - score({}, gone) + score(embedding, gone), kClose);
    }
    const auto raw = slow_->original(Scores, late_.layer).row_range(late_.head * 7 + 6, 1).values();
    CHECK_NEAR(score_breakdown(trace(), {late_, 6, 5, ScoreBaseline::None}).keys.total, raw[5],
               kClose);
    CHECK_NEAR(score_breakdown(trace(), {late_, 6, 5, ScoreBaseline::Key, 6}).keys.total,
               raw[5] - raw[6], kClose);
    CHECK_REFUSED(score_breakdown(trace(), {late_, 2, 5}), "cannot see position 5");
  }

  void a_score_splits_by_source_token() {
    const TokenShares queries = score_sources(trace(), {late_, 6, 5}, HeadInput::Q);
    const TokenShares keys = score_sources(trace(), {late_, 6, 5}, HeadInput::K);
    CHECK_NEAR(queries.remainder(), 0, kClose);
    CHECK_NEAR(keys.remainder(), 0, kClose);
    for (Index source = 0; source < 7; ++source) {
      Edits gone = slow_->frozen_scales() + slow_->frozen({Pattern, V, MlpOut});
      for (const Site site : all_sites(*a_)) {
        if (site.kind == V)
          gone.push_back(slow_->replace(
              V, site.layer, slow_->constant_values(site.layer).row_range(0, 1), source));
        if (site.kind == Embed || site.kind == PosEmbed || site.kind == MlpOut)
          gone.push_back(
              slow_->replace(site.kind, site.layer, slow_->zeros(1, a_->d_model), source));
      }
      CHECK_NEAR(queries.shares[source], score({}, {}) - score(gone, {}), kClose);
      CHECK_NEAR(keys.shares[source], score({}, {}) - score({}, gone), kClose);
    }
  }

  void an_edge_is_its_part_of_the_favoured_scores() {
    const Edits gone = slow_->without(Component::of(early_));
    const std::vector<float> whole = scores({}, {});
    const std::vector<float> pattern =
        slow_->original(Pattern, late_.layer).row_range(late_.head * 7 + 6, 1).values();
    for (const HeadInput input : {HeadInput::Q, HeadInput::K}) {
      std::vector<float> part = input == HeadInput::Q ? scores(gone, {}) : scores({}, gone);
      float favoured = 0;
      for (Index key = 0; key < 7; ++key) {
        part[42 + key] = whole[42 + key] - part[42 + key];
        if (pattern[key] > 0) favoured += pattern[key] * part[42 + key];
      }
      CHECK_NEAR(edge_effects(trace(), {early_, late_, input})[6],
                 favoured - mean_effect(std::span(part).subspan(42)), kClose);
    }
  }

  void each_order_adds_one_head_to_the_paths() {
    const Terms terms =
        term_importance(model_, {.prompts = {prompt_}, .by_layer = true, .by_side = true});
    const Edits frozen = slow_->frozen_scales() + slow_->frozen({Pattern});
    std::vector<Edits> values(1);
    for (Index layer = 0; layer < a_->n_layers; ++layer)
      values[0].push_back(slow_->replace(V, layer, slow_->constant_values(layer)));
    for (Index order = 0; order <= a_->n_layers; ++order) {
      CHECK_NEAR(terms.orders[order], slow_->loss(frozen + values[order]), kClose);
      values.emplace_back();
      for (Index layer = 0; layer < a_->n_layers; ++layer) {
        const Edits earlier(values[order].begin(), values[order].begin() + layer);
        values.back().push_back(slow_->replace(V, layer, slow_->run(frozen + earlier, V, layer)));
      }
    }
    CHECK_NEAR(terms.orders.back(), slow_->loss({}), kClose);
    CHECK_NEAR(terms.only_layer[1], slow_->loss(frozen + values[0] + Edits{values[1][1]}), kClose);
    CHECK_NEAR(terms.without_layer[1], slow_->loss(frozen + values[1] + Edits{values[0][1]}),
               kClose);
    for (const HeadInput input : {HeadInput::Q, HeadInput::K}) {
      const SiteKind site = BruteForce::site_of(input, *a_);
      CHECK_NEAR((input == HeadInput::Q ? terms.direct_queries : terms.direct_keys)[1],
                 slow_->loss({slow_->replace(site, 1, slow_->run(frozen + values[0], site, 1))}),
                 kClose);
    }
  }

  void interventions_overwrite_their_sites() {
    const BruteForce reference(*model_, other_.ids);
    const Edit silent = slow_->only_head(early_, {slow_->replace(V, 0, slow_->constant_values(0))});
    const Matrix theirs = reference.original(Z).col_range(a_->d_head, a_->d_head);
    CHECK_NEAR(loss_with({"zero:0.1"}), slow_->loss({silent}), 1e-5);
    CHECK_NEAR(mean_loss(with({"zero:0.1"}, false).token_losses),
               slow_->loss({slow_->replace(Z, 0, slow_->zeros(7, a_->d_head), 0, a_->d_head)}),
               1e-5);
    CHECK_NEAR(loss_with({"resample:0.1@3-5"}),
               slow_->loss({slow_->replace(Z, 0, theirs.row_range(3, 3), 3, a_->d_head)}), 1e-5);
    CHECK_NEAR(
        loss_with({"mean:0.1@2"}),
        slow_->loss({slow_->replace(Z, 0, theirs.row_range(1, 6).mean_row(), 2, a_->d_head)}),
        1e-5);
    CHECK_NEAR(loss_with({"zero:0.1", "freeze:all"}),
               slow_->loss(slow_->frozen({Pattern}) + Edits{silent}), 1e-5);
    for (const HeadInput input : kHeadInputs) {
      const Edits reading =
          slow_->reading(late_.layer, input, slow_->zeros(7, a_->d_model) - slow_->output(early_));
      CHECK_NEAR(loss_with({cut(key_of(input))}), slow_->loss({slow_->only_head(late_, reading)}),
                 1e-5);
    }
    CHECK_NEAR(loss_with({cut("k") + "@0-4", cut("k") + "@2-6"}), loss_with({cut("k")}), 1e-6);
    if (a_->mlp == MlpKind::None) return;
    CHECK_NEAR(loss_with({"zero:mlp0"}),
               slow_->loss({slow_->replace(MlpOut, 0, slow_->zeros(7, a_->d_model))}), 1e-5);
    CHECK_NEAR(
        loss_with({"zero:mlp0.3"}),
        slow_->loss({slow_->replace(a_->mlp_norm ? MlpMid : MlpPost, 0, slow_->zeros(7, 1), 0, 3)}),
        1e-5);
  }

  void nothing_remains_under_interventions_or_raw_weights() {
    for (const bool folded : {true, false}) {
      const FoldedModel weights(model_, folded);
      const PromptRun run = with(
          {"mean:0.0@2-5", "resample:1.0@5", cut("q"), cut("k") + "@1,4,5", cut("v"), "freeze:1.0"},
          folded);
      const Trace changed(weights, run);
      CHECK_NEAR(attribute(changed, {5, 12}).remainder(), 0, kClose);
      CHECK_NEAR(virtual_heads(changed, answer_).remainder(), 0, kClose);
      for (const HeadId head : all_heads(*a_)) {
        CHECK_NEAR(head_sources(changed, answer_, head).remainder(), 0, kClose);
        CHECK_NEAR(score_breakdown(changed, {head, 6, 5}).keys.remainder(), 0, kClose);
        for (const HeadInput side : {HeadInput::Q, HeadInput::K})
          CHECK_NEAR(score_sources(changed, {head, 6, 5}, side).remainder(), 0, kClose);
      }
      CHECK_NEAR(term_importance(model_, {{prompt_}, run.interventions}).orders.back(),
                 mean_loss(run.token_losses), kClose);
    }
  }

  void each_sweep_equals_whole_runs() {
    const BruteForce corrupt(*model_, other_.ids);
    for (const PatchSite site : kPatchSites) {
      if (site == PatchSite::Path || (site == PatchSite::MlpOut && a_->mlp == MlpKind::None))
        continue;
      for (const Metric metric : {Metric::LogitDifference, Metric::LogProb, Metric::Loss}) {
        const Patching fast = patch(model_, pair(metric), {site});
        CHECK_NEAR(fast.measured.clean[0], naive_metric(*slow_, {}, metric), kClose);
        CHECK_NEAR(fast.measured.corrupt[0], naive_metric(corrupt, {}, metric), kClose);
        for (Index cell = 0; cell < fast.values.cols(); ++cell) {
          CHECK_NEAR(
              patched_metric(fast, cell),
              naive_metric(corrupt,
                           naive_patch(corrupt, site, cell / fast.grid.cols, cell % fast.grid.cols),
                           metric),
              5e-5);
        }
      }
    }
  }

  void path_patching_equals_whole_runs() {
    const BruteForce corrupt(*model_, other_.ids);
    const Matrix change = slow_->output(early_) - corrupt.output(early_);
    const auto patched = [&](const std::string& receivers) {
      const Patching fast =
          patch(model_, pair({}), {PatchSite::Path, {}, parse_receivers(receivers, *a_)});
      return std::pair(patched_metric(fast, 1), fast.effects().back());
    };
    const Edit at_end =
        corrupt.replace(ResidPost, late_.layer, corrupt.original(ResidPost, late_.layer) + change);
    const float close = 5e-5F;
    CHECK_NEAR(patched("logits").first, naive_metric(corrupt, {at_end}, {}), close);
    for (const HeadInput input : kHeadInputs) {
      const auto [metric, last] = patched(late_.name() + "." + key_of(input));
      CHECK_NEAR(
          metric,
          naive_metric(corrupt,
                       {corrupt.only_head(late_, corrupt.reading(late_.layer, input, change))}, {}),
          close);
      QVERIFY(std::isnan(last));
    }
  }
};

REGISTER_TEST(PathsTest)
#include "paths_test.moc"
