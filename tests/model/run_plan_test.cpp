#include "engine/model/forward.h"
#include "engine/model/head_scores.h"
#include "engine/paths/attention.h"
#include "tests/support/checks.h"
#include "tests/support/fixtures.h"

using namespace residua;
using namespace residua::test;
using Ids = std::vector<TokenId>;
using Values = std::vector<float>;

class RunPlanTest : public QObject {
  Q_OBJECT

  static constexpr Site kLogits{SiteKind::Logits};

  Sandbox sandbox_;
  std::shared_ptr<const Model> model_;
  const Ids ids_{3, 9, 27, 5, 11, 30, 2};

  Values read(const ConstMatrixRef& x) const { return model_->backend->download(x); }
  Tensor site_on(const Ids& ids, Site site) const {
    return forward(*model_, RowPlan{.ids = ids, .keep = {{site}}}).sites.at(site);
  }
  Values logits(RowPlan plan) const {
    plan.keep = {{kLogits}};
    return read(forward(*model_, plan).sites.at(kLogits));
  }

 private slots:
  // NOLINTNEXTLINE(readability-identifier-naming): Qt Test calls it by this name.
  void initTestCase_data() {
    QTest::addColumn<QString>("name");
    for (const char* name :
         {"gpt2", "gpt_neox", "qwen3", "gemma2", "lens_shortformer", "residua_format_1"})
      QTest::newRow(name) << name;
  }

  void init() {
    QFETCH_GLOBAL(const QString, name);
    model_ = open_model({fixture("models/" + name.toStdString())});
  }

  void rows_do_not_affect_each_other() {
    const std::vector<RowPlan> plans{{.ids = {1, 2}, .attention_layers = 1},
                                     {.ids = Ids(30, 4), .losses = true},
                                     {.ids = ids_, .losses = true}};
    CHECK_NEAR(forward(*model_, plans)[2].token_losses, losses_of(*model_, ids_), 1e-5);
  }

  void a_row_can_start_at_a_layer() {
    const Tensor residual = site_on(ids_, {SiteKind::ResidPre, 1});
    CHECK_NEAR(logits({.ids = Ids(ids_.size(), 0), .start_layer = 1, .start_residual = residual}),
               logits({ids_}), 1e-5);
  }

  void a_row_can_continue_a_prefix() {
    const RowResult head =
        forward(*model_, RowPlan{.ids = {ids_.begin(), ids_.begin() + 5}, .attention_layers = 2});
    const Tensor whole = site_on(ids_, kLogits);
    CHECK_NEAR(logits({.ids = {ids_.begin() + 5, ids_.end()}, .prefix = head.attention}),
               read(whole.row_range(5, 2)), 1e-5);
  }

  void every_site_can_be_edited() {
    const Values plain = logits({ids_});
    for (const Site site : all_sites(model_->architecture)) {
      const Tensor own = site_on(ids_, site);
      QVERIFY2(distance(logits({.ids = ids_, .edits = {{site, Edit::Mode::Replace, own}}}), plain) <
                   1e-5,
               site.name().c_str());
      // One entry, since a norm would undo a change to all of them alike.
      const Tensor nudge = model_->backend->upload(Values{2}, 1);
      const Values nudged = logits(
          {.ids = ids_, .edits = {{site, Edit::Mode::Add, nudge, own.rows - 1, own.cols - 1}}});
      QVERIFY2(distance(nudged, plain) > 1e-5, site.name().c_str());
    }
  }

  void patching_the_residual_brings_the_other_prompt() {
    const Ids other{8, 8, 1, 20, 6, 7, 13};
    const Site site{SiteKind::ResidPost, 0};
    const Tensor residual = site_on(other, site);
    CHECK_NEAR(logits({.ids = ids_, .edits = {{site, Edit::Mode::Replace, residual}}}),
               logits({other}), 1e-5);
  }

  void a_run_stops_at_any_step() {
    for (int step = 0; step < 3; ++step) {
      std::stop_source source;
      int calls = 0;
      const Task task{source.get_token(), [&](const Progress&) {
                        if (calls++ == step) source.request_stop();
                      }};
      QVERIFY_THROWS_EXCEPTION(Cancelled,
                               forward(*model_, RowPlan{.ids = ids_, .losses = true}, task));
    }
  }

  void bad_ids_are_refused() {
    CHECK_REFUSED(losses_of(*model_, {1, 400}), "no token 400");
    CHECK_REFUSED(losses_of(*model_, Ids(151, 1)), "context holds");
  }

  void rebuilt_patterns_and_thumbnails_equal_the_pass() {
    const PromptRun run = run_prompt(model_, {.prompt = {ids_}, .attention_layers = 2});
    const Tensor stacked = site_on(ids_, {SiteKind::Pattern, 1});
    for (Index head = 0; head < model_->architecture.n_heads; ++head) {
      const Values expected = read(stacked.row_range(head * 7, 7));
      CHECK_NEAR(attention_patterns(run, {{{1, head}}}).heads[0].values, expected, 1e-6);
      Values pooled(9);
      for (Index i = 0; i < 49; ++i)
        pooled[i / 7 / 3 * 3 + i % 7 / 3] =
            std::max(pooled[i / 7 / 3 * 3 + i % 7 / 3], expected[i]);
      CHECK_NEAR(attention_patterns(run, {{{1, head}}, {}, 3}).heads[0].values, pooled, 1e-6);
    }
  }

  void value_weighting_reads_the_head_s_own_group() {
    const Architecture& a = model_->architecture;
    const PromptRun run = run_prompt(model_, {.prompt = {ids_}, .attention_layers = 1});
    const Tensor z = site_on(ids_, {SiteKind::Z, 0});
    for (Index head = 0; head < a.n_heads; ++head) {
      // The first token attends to itself alone, so its z is its own value vector.
      float squares = 0;
      for (const float x : read(z.block(0, head * a.d_head, 1, a.d_head))) squares += x * x;
      CHECK_NEAR(
          attention_patterns(run, {{{0, head}}, {Weighting::Value, false}}).heads[0].at(0, 0),
          std::sqrt(squares), 1e-5);
    }
  }

  void head_scores_equal_a_search_of_the_tokens() {
    const HeadScores scores = score_heads(*model_, {.runs = 3, .length = 6, .seed = 5});
    std::array<double, kHeadScores.size()> sums{};
    for (const Ids& ids : scores.sequences) {
      const Index n = std::ssize(ids);
      const Values pattern = read(site_on(ids, {SiteKind::Pattern, 1}).row_range(n, n));
      for (Index i = n; i < n * n; ++i) {
        const Index query = i / n;
        const Index key = i % n;
        if (key > query || pattern[i] == 0) continue;
        const double per_query = pattern[i] / 3 / static_cast<double>(n - 1);
        sums[0] += key > 0 && ids[key - 1] == ids[query] ? pattern[i] / 18 : 0;
        sums[1] += key == query - 1 ? per_query : 0;
        sums[2] += key < query && ids[key] == ids[query] ? pattern[i] / 18 : 0;
        sums[3] += key == 0 ? per_query : 0;
        sums[4] -= per_query * std::log(pattern[i]);
      }
    }
    for (const HeadScore score : kHeadScores) {
      CHECK_NEAR(scores.of(score, {1, 1}), static_cast<float>(sums[static_cast<int>(score)]), 1e-5);
    }
    QCOMPARE(score_heads(*model_, {.runs = 3, .length = 6, .seed = 5}).sequences, scores.sequences);
    QVERIFY(score_heads(*model_, {.runs = 3, .length = 6, .seed = 6}).sequences !=
            scores.sequences);
  }
};

REGISTER_TEST(RunPlanTest)
#include "run_plan_test.moc"
