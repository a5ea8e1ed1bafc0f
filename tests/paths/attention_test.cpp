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

  void one_token_has_a_pattern_and_no_loss() {
    const PromptRun run = run_prompt(open_model({fixture("models/gpt2")}),
                                     {.prompt = {{7}}, .attention_layers = 1, .losses = true});
    QCOMPARE(attention_patterns(run, {{{0, 0}}}).heads[0].values, std::vector{1.0F});
    QVERIFY(run.token_losses.empty());
  }
};

QTEST_GUILESS_MAIN(AttentionTest)
#include "attention_test.moc"
