// What docs/papers.md says of the bundled models.

#include "engine/checkpoint/bundled.h"
#include "engine/model/forward.h"
#include "engine/model/head_scores.h"
#include "tests/support/checks.h"
#include "tests/support/fixtures.h"

using namespace residua;
using namespace residua::test;

class BundledModelsTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;

 private slots:
  void six_share_a_tokenizer_in_fifteen_megabytes() {
    std::uintmax_t bytes = 0;
    for (const auto& entry : fs::recursive_directory_iterator(bundled_folder("models")))
      bytes += entry.is_regular_file() ? entry.file_size() : 0;
    QVERIFY(bytes <= 15'000'000);
    const std::string tokenizer = bytes_of(*bundled_model("tiny-0l") / "tokenizer.json");
    for (const char* name :
         {"tiny-attn-1l", "tiny-attn-2l", "tiny-gelu", "tiny-solu", "tiny-gelu-ln"}) {
      QVERIFY(bytes_of(*bundled_model(name) / "tokenizer.json") == tokenizer);
      QCOMPARE(open_model({name})->architecture.d_vocab, 2048);
    }
  }

  void only_the_two_layer_model_does_induction() {
    for (const auto& [name, does] : {std::pair("tiny-attn-1l", false), {"tiny-attn-2l", true}}) {
      const HeadScores scores = score_heads(*open_model({name}), {});
      const std::span<const float> losses = scores.losses;
      QCOMPARE(std::ranges::max(scores.of(HeadScore::Induction)) >= 0.5F, does);
      QCOMPARE(mean_loss(losses.last(scores.length)) <= mean_loss(losses.first(scores.length)) / 2,
               does);
    }
  }
};

REGISTER_TEST(BundledModelsTest)
#include "bundled_models_test.moc"
