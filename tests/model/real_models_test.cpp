// Published models against values from TransformerLens 3.9 and transformers. The models come from
// Hugging Face's cache, and are downloaded into it if need be.

#include "engine/checkpoint/locate.h"
#include "engine/core/error.h"
#include "engine/model/forward.h"
#include "engine/model/head_scores.h"
#include "engine/paths/attention.h"
#include "tests/support/checks.h"
#include "tests/support/fixtures.h"

using namespace residua;
using namespace residua::test;
using Ids = std::vector<TokenId>;

namespace {

constexpr const char* kRepeatedName = "Mr and Mrs Dursley were proud. Mr and Mrs Durs";

struct Reference {
  const char* name;
  Ids hello_ids;
  float hello_loss;
  float repeated_name_loss;
  std::map<std::string, float> induction;  ///< The strongest heads, in some order.
  std::pair<std::string, float> previous_token;
};

const std::vector<Reference>& references() {
  static const std::vector<Reference> all{
      {"openai-community/gpt2",
       {50256, 15496, 995, 0},
       5.3319F,
       3.4226F,
       {{"5.5", 0.93F}, {"7.10", 0.91F}, {"6.9", 0.91F}, {"5.1", 0.90F}, {"7.2", 0.84F}},
       {"4.11", 0.99F}},
      {"distilbert/distilgpt2",
       {50256, 15496, 995, 0},
       4.8774F,
       3.6333F,
       {{"3.10", 0.95F}, {"3.2", 0.87F}},
       {"2.11", 0.92F}},
      {"EleutherAI/pythia-70m",
       {0, 12092, 1533, 2},
       4.5088F,
       4.0009F,
       {{"3.6", 0.85F}, {"3.5", 0.84F}, {"3.1", 0.77F}},
       {"2.1", 0.90F}},
      {"HuggingFaceTB/SmolLM2-135M-Instruct",
       {1, 19556, 905, 17},
       8.3859F,
       4.3929F,
       {{"18.6", 0.91F}},
       {"16.0", 0.89F}}};
  return all;
}

}  // namespace

class RealModelsTest : public QObject {
  Q_OBJECT

  std::shared_ptr<const Model> model_;
  int opened_ = 0;

  // Only a failure to fetch is excused: a model that is here must open.
  void open_or_skip(const char* name) {
    model_.reset();
    try {
      locate_model(name, true, {});
    } catch (const Error& error) {
      QSKIP(error.what());
    }
    model_ = open_model({name});
    ++opened_;
  }

  Ids encode(const char* text, bool start_token = true) const {
    return model_->vocabulary.encode({.text = text, .start_token = start_token}).ids;
  }

 public:
  bool ran() const { return opened_ > 0; }

 private slots:
  void losses_and_head_scores_data() {
    QTest::addColumn<int>("row");
    for (int row = 0; row < std::ssize(references()); ++row)
      QTest::newRow(references()[row].name) << row;
  }

  void losses_and_head_scores() {
    QFETCH(const int, row);
    const Reference& expected = references()[row];
    open_or_skip(expected.name);
    if (!model_) return;
    QCOMPARE(encode("Hello world!"), expected.hello_ids);
    CHECK_NEAR(mean_loss(losses_of(*model_, expected.hello_ids)), expected.hello_loss, 1e-3);
    CHECK_NEAR(mean_loss(losses_of(*model_, encode(kRepeatedName))), expected.repeated_name_loss,
               1e-3);

    // The references are from other random tokens. Across samples, transformers itself gives
    // Pythia's 3.6 from 0.88 to 0.96. tests/reference/compare_real_models.py uses the same tokens.
    const HeadScores scores = score_heads(*model_, {});
    for (std::size_t rank = 0; rank < expected.induction.size(); ++rank) {
      const HeadId id = scores.ranked(HeadScore::Induction)[rank];
      QVERIFY2(expected.induction.contains(id.name()), id.name().c_str());
      CHECK_NEAR(scores.of(HeadScore::Induction, id), expected.induction.at(id.name()), 0.1);
    }
    const HeadId previous = scores.ranked(HeadScore::PreviousToken).front();
    QCOMPARE(previous.name(), expected.previous_token.first);
    CHECK_NEAR(scores.of(HeadScore::PreviousToken, previous), expected.previous_token.second, 0.03);
  }

  void gpt2_in_detail() {
    open_or_skip("gpt2");
    if (!model_) return;
    QCOMPARE(encode(" this is 🦙.cpp", false), (Ids{428, 318, 12520, 99, 247, 13, 20322}));
    QCOMPARE(encode("33333", false), (Ids{2091, 20370}));
    QCOMPARE(encode("   Hello", false), (Ids{220, 220, 18435}));
    CHECK_NEAR(losses_of(*model_, encode("Hello world!")), (std::vector{8.2940F, 6.3876F, 1.3140F}),
               1e-3);
    CHECK_NEAR(mean_loss(losses_of(*model_, encode("Hello world!", false))), 5.6006F, 1e-3);

    const PromptRun run =
        run_prompt(model_, {.prompt = {encode(kRepeatedName)}, .attention_layers = 7});
    const auto attention = [&](HeadId id, Weighting weighting) {
      return attention_patterns(run, {{id}, {weighting}}).heads[0].at(14, 6);
    };
    CHECK_NEAR(attention({5, 1}, Weighting::Raw), 0.9617F, 1e-3);
    CHECK_NEAR(attention({5, 5}, Weighting::Raw), 0.9750F, 1e-3);
    CHECK_NEAR(attention({6, 9}, Weighting::Raw), 0.9793F, 1e-3);
    CHECK_NEAR(attention({5, 1}, Weighting::Value), 7.750F, 1e-3);
  }
};

int main(int argc, char** argv) {
  constexpr int kSkipped = 77;
  RealModelsTest test;
  const int failures = QTest::qExec(&test, argc, argv);
  return failures == 0 && !test.ran() ? kSkipped : failures;
}

#include "real_models_test.moc"
