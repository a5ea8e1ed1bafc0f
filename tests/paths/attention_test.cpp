#include "engine/paths/attention.h"

#include "tests/support/checks.h"
#include "tests/support/fixtures.h"

using namespace residua;
using namespace residua::test;

class AttentionTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;

 private slots:
  // The folded values are those of TransformerLens after it has processed the weights.
  void weighted_patterns_match_transformer_lens() {
    const Arrays expected = read_arrays(fixture("models/lens_gelu/expected.tensors"));
    std::vector<TokenId> ids = ids_in(expected);
    ids.resize(9);
    const PromptRun run = run_prompt(open_model({fixture("models/lens_gelu")}),
                                     {.prompt = {ids}, .attention_layers = 2});
    for (const Weighting weighting : {Weighting::Value, Weighting::Output}) {
      for (const bool folded : {false, true}) {
        std::vector<float> stacked;
        for (const HeadPattern& head :
             attention_patterns(run, {{{1, 0}, {1, 1}, {1, 2}}, {weighting, folded}}).heads) {
          stacked.insert(stacked.end(), head.values.begin(), head.values.end());
        }
        CHECK_NEAR(stacked,
                   expected.at(key_of(weighting) + std::string(folded ? "_folded" : "_raw")).values,
                   1e-4);
      }
    }
  }

  void a_run_after_another_equals_a_fresh_one_data() {
    QTest::addColumn<QString>("family");
    for (const auto& entry : fs::directory_iterator(fixture("models"))) {
      const QString name = QString::fromStdString(entry.path().filename());
      if (is_file(entry.path() / "expected.tensors")) QTest::newRow(qPrintable(name)) << name;
    }
  }

  void a_run_after_another_equals_a_fresh_one() {
    QFETCH(const QString, family);
    const auto model = open_model({fixture("models/" + family.toStdString())});
    Backend& backend = *model->backend;
    PromptRunRequest request{
        .prompt = {{1, 2, 3, 4, 5, 6, 7}}, .losses = true, .top_k = 3, .traced = true};
    const PromptRun earlier = run_prompt(model, request);
    for (const std::vector<TokenId>& ids : {std::vector{1, 2, 3, 4, 5, 6, 7, 8, 9},
                                            {1, 2, 3, 4},
                                            {1, 2, 3, 9, 5, 6, 7},
                                            {1, 9},
                                            {9, 2, 3}}) {
      request.prompt.ids = ids;
      const PromptRun fresh = run_prompt(model, request);
      const PromptRun reused = run_prompt_after(earlier, request);
      CHECK_NEAR(reused.token_losses, fresh.token_losses, 1e-4);
      QCOMPARE(reused.predictions.size(), ids.size());
      for (std::size_t i = 0; i < ids.size(); ++i)
        QCOMPARE(reused.predictions[i][0].id, fresh.predictions[i][0].id);
      for (const auto& [site, values] : fresh.sites)
        CHECK_NEAR(backend.download(reused.sites.at(site)), backend.download(values), 1e-4);
      for (std::size_t layer = 0; layer < fresh.attention.size(); ++layer) {
        for (const auto part : {&AttentionInputs::q, &AttentionInputs::k, &AttentionInputs::v})
          CHECK_NEAR(backend.download(reused.attention[layer].*part),
                     backend.download(fresh.attention[layer].*part), 1e-4);
      }
    }
  }

  void what_two_prompts_share_is_not_run_again() {
    PromptRunRequest request{.prompt = {{1, 2, 3, 4}}, .attention_layers = 2, .losses = true};
    PromptRun earlier = run_prompt(open_model({fixture("models/gpt2")}), request);
    earlier.token_losses = {-1, -2, -3};
    request.prompt.ids = {1, 2, 3, 9};
    const std::vector<float> losses = run_prompt_after(earlier, request).token_losses;
    QVERIFY(losses[0] == -1 && losses[1] == -2 && losses[2] > 0);
  }

  void one_token_has_a_pattern_and_no_loss() {
    const PromptRun run = run_prompt(open_model({fixture("models/gpt2")}),
                                     {.prompt = {{7}}, .attention_layers = 1, .losses = true});
    QCOMPARE(attention_patterns(run, {{{0, 0}}}).heads[0].values, std::vector{1.0F});
    QVERIFY(run.token_losses.empty());
  }
};

REGISTER_TEST(AttentionTest)
#include "attention_test.moc"
