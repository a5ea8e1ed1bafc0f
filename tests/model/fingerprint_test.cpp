#include "engine/model/fingerprint.h"

#include <cmath>
#include <set>

#include "tests/support/checks.h"
#include "tests/support/fixtures.h"

using namespace residua;
using namespace residua::test;

class FingerprintTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;

  static Architecture architecture_of(const std::string& model) {
    return open_model({fixture("models/" + model)})->architecture;
  }

 private slots:
  // These are copied from indexes that the first release made.
  void stored_fingerprints_are_still_recognised() {
    const std::map<std::string, std::string> stored{
        {"gemma2",
         "norm 2 epsilon 1e-06, embedding scale 4, positions 2, cap 2, mlp 2 activation 1, 2 key "
         "heads, flags 0010, rotary 1 0.046416 0.0021544, attention 0.33333/4 0.33333/0"},
        {"gpt2",
         "norm 1 epsilon 1e-05, embedding scale 1, positions 0, cap 0, mlp 1 activation 1, 3 key "
         "heads, flags 0000, rotary , attention 0.5/0 0.5/0"},
        {"gpt_neox",
         "norm 1 epsilon 1e-05, embedding scale 1, positions 2, cap 0, mlp 1 activation 0, 2 key "
         "heads, flags 1000, rotary 1 0.057735, attention 0.35355/0 0.35355/0"},
        {"lens_shortformer",
         "norm 0 epsilon 1e-05, embedding scale 1, positions 1, cap 0, mlp 0 activation 0, 3 key "
         "heads, flags 0000, rotary , attention 0.44721/0 0.44721/0"},
        {"lens_solu_old",
         "norm 1 epsilon 1e-05, embedding scale 1, positions 0, cap 0, mlp 1 activation 4, 3 key "
         "heads, flags 0000, rotary , attention 0.44721/0 0.44721/0"},
        {"qwen3",
         "norm 2 epsilon 1e-06, embedding scale 1, positions 2, cap 0, mlp 2 activation 3, 2 key "
         "heads, flags 0100, rotary 1 0.046416 0.0021544, attention 0.40825/0 0.40825/0"}};
    for (const auto& [model, text] : stored)
      QCOMPARE(QString::fromStdString(layers_fingerprint(architecture_of(model))), text.c_str());
  }

  void every_setting_changes_the_fingerprint() {
    const Architecture usual = architecture_of("gemma2");
    std::vector<Architecture> variants{usual};
    const auto variant = [&]() -> Architecture& { return variants.emplace_back(usual); };
    for (const auto flag :
         {&Architecture::qk_norm, &Architecture::qk_norm_spans_heads, &Architecture::parallel})
      variant().*flag = !(usual.*flag);
    for (const auto real :
         {&Architecture::embedding_scale, &Architecture::epsilon, &Architecture::score_cap})
      variant().*real *= 2;
    variant().output_norm = NormKind::None;
    variant().output_norm = NormKind::Layer;
    variant().n_kv_heads = 1;
    variant().solu_blocks = 2;
    variant().positions = Positions::Learned;
    variant().norm = NormKind::Layer;
    variant().mlp = MlpKind::Plain;
    variant().activation = Activation::Relu;
    for (const Index layer : {0, 1}) {
      variant().attention[layer].scale = 1;
      variant().attention[layer].window = 9;
      variant().attention[layer].rotary.magnitude = 2;
      variant().attention[layer].rotary = {};
      variant().attention[layer].rotary.frequencies[1] = 0.5F;
      variant().attention[layer].rotary.adjacent_pairs = true;
    }
    const auto distinct = [&](const auto& fingerprint_of) {
      std::set<std::string> all;
      for (const Architecture& each : variants) all.insert(fingerprint_of(each));
      return all.size();
    };
    const std::size_t of_layers = variants.size();
    QCOMPARE(distinct(layers_fingerprint), of_layers);

    // Only the whole fingerprint sees the rest.
    for (const auto size : {&Architecture::n_layers, &Architecture::n_heads, &Architecture::d_model,
                            &Architecture::d_head, &Architecture::d_mlp, &Architecture::d_vocab,
                            &Architecture::d_vocab_out, &Architecture::n_ctx})
      variant().*size += 1;
    variant().mlp_norm = true;
    variant().final_norm = NormKind::Layer;
    variant().logit_cap = 0;
    variant().epsilon = std::nextafter(usual.epsilon, 1.0F);
    QCOMPARE(distinct(fingerprint), variants.size());
    QCOMPARE(distinct(layers_fingerprint), of_layers);

    variant().family = "Another name";
    QCOMPARE(fingerprint(variants.back()), fingerprint(usual));
  }
};

REGISTER_TEST(FingerprintTest)
#include "fingerprint_test.moc"
