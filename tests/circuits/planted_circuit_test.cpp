// A hand-built previous-token head (0.1) and induction head (1.0), found by each analysis.

#include "engine/circuits/bigrams.h"
#include "engine/circuits/composition.h"
#include "engine/circuits/eigenvalues.h"
#include "engine/circuits/head_structure.h"
#include "engine/circuits/skip_trigrams.h"
#include "engine/model/head_scores.h"
#include "tests/support/checks.h"
#include "tests/support/fixtures.h"

using namespace residua;
using namespace residua::test;

class PlantedCircuitTest : public QObject {
  Q_OBJECT

  static constexpr HeadId kPrevious{0, 1};
  static constexpr HeadId kInduction{1, 0};

  Sandbox sandbox_;
  fs::path folder_ = sandbox_.planted_model();
  FoldedModel model_{open_model({folder_})};
  TrigramRequest request_{{.head = kInduction, .keys_through = kPrevious}, QkBaseline::Start, 2};

  TokenCorpus corpus_of(const std::string& text) {
    return tokenize_corpus(model_.model().vocabulary, {{sandbox_.file("a.jsonl", text)}});
  }

 private slots:
  void by_its_attention() {
    const HeadScores scores = score_heads(model_.model(), {});
    QVERIFY(scores.of(HeadScore::Induction, kInduction) > 0.95);
    QCOMPARE(scores.previous_token_head(1), kPrevious);
    const std::vector<float> means = positional_preference(model_, kPrevious, 0).by_offset;
    CHECK_NEAR(std::vector(means.begin(), means.begin() + 3), (std::vector<float>{0, 100, 0}),
               1e-4);
  }

  void by_composition() {
    const Composition k = composition(model_, CompositionKind::K, 0);
    QCOMPARE(k.read_by(kInduction, 1)[0].head, kPrevious);
    QCOMPARE(k.readers_of(kPrevious, 1)[0].head, kInduction);
    CHECK_NEAR(k.raw_of(kPrevious, kInduction), 0.25F, 1e-5);
    CHECK_NEAR(k.baseline, 1 / std::sqrt(72.0F), 0.005);
    for (const auto kind : {CompositionKind::Q, CompositionKind::V})
      CHECK_NEAR(composition(model_, kind, 0).raw_of(kPrevious, kInduction), 0, 1e-6);
  }

  void by_eigenvalues() {
    for (const Spectra& spectra :
         {head_spectra(model_, {Circuit::FullOv}),
          head_spectra(model_, {Circuit::FullQk, Embedding::Raw, kPrevious})}) {
      CHECK_NEAR(static_cast<float>(spectra.find(kInduction)->positivity), 1, 1e-5);
      QVERIFY(spectra.find({1, 1})->positivity < 0.6);
    }
    QCOMPARE(copying_tests(model_, {kInduction}, 0).own_top_1, 1);
    QCOMPARE(copying_tests(model_, {kPrevious}, 0).own_top_5, 0);
    QVERIFY(std::isnan(head_spectra(model_, {Circuit::FullOv}).find(kPrevious)->positivity));
  }

  void by_its_tables() {
    const SkipTrigrams table = skip_trigrams(model_, request_, Side::Source, 7);
    QVERIFY(table.destinations[0].id == 7 && table.outs[0].id == 7);
    for (const Entry& entry : largest_entries(model_, request_, nullptr).qk)
      QVERIFY(entry.row == entry.col && entry.value == 100);
    const SingularDirection direction =
        singular_directions(model_, request_.circuit, true, 1, 1)[0];
    QCOMPARE(direction.left[0][0].id, direction.right[0][0].id);
  }

  void a_corpus_gives_counts_frequencies_and_bigrams() {
    const TokenCorpus corpus = corpus_of("\"7 1 2 1 3 1 2 9 9 9 1 2\"\n\"1 2 7\"\n\"1 3\"");
    const SkipTrigrams table{.destinations = {{1}, {7}}, .outs = {{2}, {3}}};
    QCOMPARE(count_trigrams(corpus, 7, table, 7), (std::vector<Index>{2, 1, 0, 0}));
    const Bigrams after = bigrams(model_, 1, Embedding::Raw, 3, &corpus);
    QCOMPARE(after.observed[0].count, 4);
    CHECK_NEAR(after.observed[1].log_prob, std::log(2.0F / 6), 1e-6);
    CHECK_REFUSED(largest_entries(model_, request_, &corpus), "occurs 20 times");
    const TokenCorpus common = corpus_of('"' + QString("5 ").repeated(20).toStdString() + "6\"");
    const std::vector<Entry> entries = largest_entries(model_, request_, &common).ov;
    QVERIFY(entries.size() == 1 && entries[0].row == 5);
  }

  void the_cache_tells_settings_apart() {
    const fs::path folder = sandbox_.copy_of("models/gpt2");
    const auto first_score = [&](const char* settings, bool folded) {
      return composition(FoldedModel(open_model({folder, settings}), folded), CompositionKind::K, 0)
          .raw_of({0, 0}, {1, 0});
    };
    const float plain = first_score("", true);
    QVERIFY(first_score("", false) != plain && first_score(R"({"n_head": 2})", true) != plain);
    QCOMPARE(first_score("", true), plain);
  }
};

REGISTER_TEST(PlantedCircuitTest)
#include "planted_circuit_test.moc"
