#include <nlohmann/json.hpp>

#include "engine/core/random.h"
#include "engine/core/strings.h"
#include "engine/study/report_text.h"
#include "engine/study/shading.h"
#include "engine/units/labels.h"
#include "tests/support/checks.h"
#include "tests/support/scans.h"
#include "tests/support/studies.h"

using namespace residua;
using namespace residua::study;
using namespace residua::test;

class StudyTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;
  fs::path corpus_ = sandbox_.file("words.jsonl", word_corpus(120));
  fs::path gelu_ = index_of(sandbox_.text_model());
  fs::path relu_ = index_of(relu_model(sandbox_));

  fs::path index_of(const fs::path& model, const fs::path& corpus = {}, Index window = 0) {
    return scanned(sandbox_, open_model({model}),
                   {.corpus = {{corpus.empty() ? corpus_ : corpus}}, .window = window});
  }
  Plan plan(Index neurons, std::vector<std::string> raters = {"Ann"}) const {
    return {{{"alpha", gelu_}, {"omega", relu_}}, std::move(raters), neurons};
  }
  fs::path created(const Plan& plan) {
    fs::path path = sandbox_.folder() / "a.study";
    Study::create(path, plan);
    return path;
  }
  static std::string text_of(const Passage& passage) {
    std::string text;
    for (const Span& span : passage.spans) text += span.text;
    return text;
  }

  // Has each rater answer from the key, and unblinds.
  std::unique_ptr<Study> rated(const fs::path& path,
                               const std::function<Answer(Index, Index, const Secret&)>& answer) {
    auto study = std::make_unique<Study>(path, Journal::Access::Append);
    const Key key = peek_at_key(path);
    const fs::path folder = sandbox_.folder();
    for (Index rater = 0; rater < std::ssize(study->plan().raters); ++rater) {
      study->import(answer_all(path, rater, folder, [&](const Item& item) {
        const Index at =
            std::ranges::find(study->items(), item.id, &Item::id) - study->items().begin();
        return answer(rater, at, key.items[at]);
      }));
    }
    study->lock();
    study->unblind();
    return study;
  }

  // Each neuron is clear or not; a strict, a middling and a lenient rater judge it with noise.
  std::vector<Comparison> simulated(Index studies, float lift) {
    Plan small = plan(36, {"strict", "middling", "lenient"});
    small.least_windows = 1;
    small.tokens_before = small.tokens_after = 0;
    const fs::path blank = created(small);
    Random random(1);
    std::vector<Comparison> comparisons(studies);
    for (Comparison& comparison : comparisons) {
      const fs::path copy = sandbox_.folder() / "copy.study";
      fs::copy_file(blank, copy);
      std::vector<float> clarity(72);
      for (float& each : clarity) each = random.normal();
      const auto study = rated(copy, [&](Index rater, Index item, const Secret& secret) {
        const float seen = clarity[item] + (secret.arm == 0 ? lift : 0) + 0.4F * random.normal();
        return Answer{.interpretable = seen > 0.6F * static_cast<float>(1 - rater)};
      });
      comparison = analyse(*study).comparisons[0];
    }
    return comparisons;
  }

 private slots:
  void scaling_an_arm_changes_no_item() {
    const fs::path scaled = index_of(relu_model(sandbox_, 1024));
    QCOMPARE(NeuronIndex(scaled).report({kNeuronSpace, 0, 3}).max,
             1024 * NeuronIndex(relu_).report({kNeuronSpace, 0, 3}).max);
    for (const TaskKind task : {TaskKind::Rating, TaskKind::Spectrum, TaskKind::Intruder}) {
      Plan plain = plan(12);
      plain.task = task;
      Plan large = plain;
      large.arms[1].index = scaled;
      const auto items = [&](const Plan& each) {
        return Packet(Study(created(each)).write_packet(sandbox_.folder(), 0),
                      Journal::Access::Read)
            .items();
      };
      QCOMPARE(items(plain).size(), 24U);
      QVERIFY(items(plain) == items(large));
    }
  }

  void a_packet_names_no_arm_model_path_or_neuron() {
    const fs::path path = created(plan(20));
    const fs::path packet = Study(path).write_packet(sandbox_.folder(), 0);
    const QString bytes = QString::fromStdString(bytes_of(packet));
    const Key key = peek_at_key(path);
    for (const std::string& secret :
         {std::string("omega"), std::string("layer"), std::string("/"), std::string("words.jsonl"),
          key.arms[0].weights_hash.substr(0, 8), key.arms[1].model})
      QVERIFY2(!bytes.contains(secret.c_str()), secret.c_str());
    for (const Secret& item : key.items) QVERIFY(!bytes.contains(item.unit.name().c_str()));
    QVERIFY(bytes.contains(Study(path).key_hash().c_str()));
    CHECK_REFUSED(analyse(Study(path)), "still blind");
    // GELU has a floor below zero and ReLU has none, and both reach the same full shade.
    for (const Packet opened(packet, Journal::Access::Read); const Item& item : opened.items()) {
      QCOMPARE(item.snippets.size(), 20U);
      QCOMPARE(item.snippets[0].spans[item.snippets[0].marked].shade, kFullShade);
    }
  }

  void raters_get_even_shares_in_orders_of_their_own() {
    Plan shared = plan(30, {"Ann", "Bo", "a/n"});
    shared.overlap = 2;
    const fs::path path = created(shared);
    const Study study(path);
    const Key key = peek_at_key(path);
    std::vector<Index> seen(60);
    for (Index rater = 0; rater < 3; ++rater) {
      std::string arms;
      std::vector<Index> order;
      for (const Packet packet(study.write_packet(sandbox_.folder(), rater), Journal::Access::Read);
           const Item& item : packet.items()) {
        order.push_back(std::ranges::find(study.items(), item) - study.items().begin());
        arms += std::to_string(key.items[order.back()].arm);
        ++seen[order.back()];
      }
      QVERIFY(std::ranges::count(arms, '0') == 20 && std::ranges::count(arms, '1') == 20);
      QVERIFY(!std::ranges::is_sorted(order) && arms.find("010") != arms.npos);
    }
    QCOMPARE(seen, std::vector<Index>(60, 2));
  }

  void arms_that_the_text_would_tell_apart_are_refused() {
    Plan other = plan(4);
    other.arms[1].index =
        index_of(sandbox_.text_model(), sandbox_.file("b.jsonl", word_corpus(120, 1)));
    CHECK_REFUSED(created(other), "different text");
    other.arms[1].index = index_of(sandbox_.text_model(), corpus_, 12);
    CHECK_REFUSED(created(other), "differ in their windows");
    const fs::path neox = sandbox_.text_model();
    fs::copy_file(fixture("tokenizers/neox.json"), neox / "tokenizer.json",
                  fs::copy_options::overwrite_existing);
    other.arms[1].index = index_of(neox);
    CHECK_REFUSED(created(other), "different tokenizers");

    other.whole_words = true;
    const auto study = rated(
        created(other), [](Index, Index, const Secret&) { return Answer{.interpretable = true}; });
    for (const Item& item : study->items()) {
      for (const Passage& passage : item.snippets) {
        for (std::size_t i = 1; i < passage.spans.size(); ++i)
          QVERIFY(!(std::islower(passage.spans[i - 1].text.back() & 0xFF) &&
                    std::islower(passage.spans[i].text.front() & 0xFF)));
      }
    }
    CHECK_CONTAINS(methods_of(analyse(*study)).c_str(), "whole words were shaded");
  }

  void byte_fragments_are_joined_and_context_is_counted_in_tokens() {
    const NeuronIndex index(gelu_);
    const auto model = open_model({sandbox_.text_model()});
    Snippet snippet;
    snippet.ids = model->vocabulary.encode({"the cat🦙 sat"}).ids;
    snippet.marked = std::ranges::find(snippet.ids, "\xA6",
                                       [&](TokenId id) { return index.token_texts()[id]; }) -
                     snippet.ids.begin();
    snippet.activations.assign(snippet.ids.size(), -1);
    snippet.activations.at(snippet.marked) = 2;
    const Plan narrow{.tokens_before = 0, .tokens_after = 0};
    const Passage passage = Shader(index, narrow).shaded(snippet, 4, true);
    QVERIFY((passage.spans == std::vector<Span>{{"the cat", 0}, {"🦙", 3}, {" sat", 0}}));
    QVERIFY(passage.first == 1 && passage.marked == 1 && passage.last == 1);
  }

  void dead_neurons_are_replaced_and_counted() {
    const fs::path index =
        index_of(sandbox_.planted_neurons(), sandbox_.file("ids.jsonl", id_corpus(400)));
    Plan planted{{{"only", index}}, {"Ann"}, 5};
    CHECK_REFUSED(created(planted),
                  "has 4 neurons to rate, not 5: 4 are positive in fewer than 20");
    planted.neurons = 4;
    const auto study = rated(created(planted), [](Index, Index, const Secret&) {
      return Answer{.interpretable = true};
    });
    const Index dead = study->key().arms[0].dead;
    const ArmResult arm = analyse(*study).arms[0];
    QVERIFY(dead > 0 && arm.share.n == 4 &&
            arm.counting_excluded.n == static_cast<double>(4 + dead));

    // Neuron 0.2 fires on token 9 alone.
    planted.task = TaskKind::Intruder;
    const auto lined_up = rated(created(planted), [](Index, Index, const Secret& secret) {
      return Answer{.intruder = (secret.intruder + secret.unit.layer) % 5};
    });
    QCOMPARE(analyse(*lined_up).arms[0].share.yes, 3);
    planted.raters = {"Ann", "Bo", "Cy"};
    const auto three =
        rated(created(planted), [](Index, Index, const Secret&) { return Answer{.intruder = 0}; });
    QCOMPARE(analyse(*three).arms[0].chance, 3 * 0.04 * 0.8 + 0.008);
    const auto& secrets = lined_up->key().items;
    const auto nine = std::ranges::find(secrets, Unit{kNeuronSpace, 0, 2}, &Secret::unit);
    for (Index i = 0; i < 5; ++i) {
      const Passage& passage = lined_up->items()[nine - secrets.begin()].snippets[i];
      QCOMPARE(passage.spans[passage.marked].text == " 9", i != nine->intruder);
      QCOMPARE(passage.spans[passage.marked].shade, kFullShade);
    }
  }

  void the_spectrum_is_drawn_before_and_after_the_ln_and_shows_neither() {
    const fs::path ids = sandbox_.file("ids.jsonl", id_corpus(300));
    Plan spectrum{{{"solu", index_of(fixture("models/lens_solu_old"), ids)}}, {"Ann", "Bo"}, 10};
    spectrum.task = TaskKind::Spectrum;
    const auto study = rated(created(spectrum), [](Index, Index, const Secret& secret) {
      Answer answer{.interpretable = true, .rule = "a rule"};
      for (const Drawn& drawn : secret.examples)
        answer.fits.push_back(!drawn.after_ln && drawn.share > 0.25);
      return answer;
    });
    for (const Item& item : study->items()) {
      QCOMPARE(item.examples.size(), 16U);
      for (const Passage& passage : item.examples)
        QVERIFY(
            std::ranges::all_of(passage.spans, [](const Span& span) { return span.shade == 0; }));
    }
    const auto misfits = analyse(*study).arms[0].misfits;
    for (std::size_t band = 0; band < kBandEnds.size(); ++band) {
      QCOMPARE(misfits[0].at(band).value, band < 3 ? 1 : 0);
      QVERIFY(misfits[1].at(band).value == 1 && misfits[1].at(band).n <= 10);
    }
  }

  void a_copy_of_a_rater_narrows_no_interval() {
    const auto answer = [](Index, Index item, const Secret& secret) {
      return Answer{.interpretable = item % (3 - secret.arm) == 0};
    };
    const auto alone = rated(created(plan(30)), answer);
    const auto copied = rated(created(plan(30, {"Ann", "Bo", "Cy"})), answer);
    const Report one = analyse(*alone);
    const Report three = analyse(*copied);
    QVERIFY(three.arms[0].share.n == 30 && three.arms[0].share.low == one.arms[0].share.low);
    QCOMPARE(three.comparisons[0].difference.low, one.comparisons[0].difference.low);
    QCOMPARE(three.comparisons[0].by_rater.difference.low,
             one.comparisons[0].by_rater.difference.low);
    QCOMPARE(three.comparisons[0].by_rater.p, one.comparisons[0].by_rater.p);
    QCOMPARE(three.agreement.kappa, 1);
  }

  void ties_skips_guesses_and_rules() {
    Plan guessing = plan(10, {"Ann", "Bo"});
    guessing.asks_guess = true;
    const auto study = rated(created(guessing), [](Index rater, Index, const Secret& secret) {
      if (secret.arm == 0) return Answer{.interpretable = rater == 0, .guess = "alpha"};
      return rater == 0 ? Answer{.interpretable = true, .rule = "cats", .guess = ""}
                        : Answer{.skipped = "no"};
    });
    const Report report = analyse(*study);
    QVERIFY(report.arms[0].share.yes == 0 && report.arms[1].share.yes == 10 &&
            report.raters[1].skipped == 10);
    QVERIFY(report.arms[0].ties == 10 && report.arms[1].ties == 0 && report.arms[1].skips == 10);
    QVERIFY(report.arms[0].blinding.value == 1 && report.arms[1].blinding.value == 0);
    QCOMPARE(adopt_rules(report), 10);
    QCOMPARE(read_labels(study->key().arms[1].weights_hash).begin()->second.label, "cats");
    QCOMPARE(adopt_rules(report), 0);
  }

  void simulated_raters_invent_no_effect() {
#ifdef __SANITIZE_ADDRESS__
    QSKIP("It takes minutes here, and the next case runs the same code");
#endif
    Index covered = 0;
    Index covered_within = 0;
    for (const Comparison& none : simulated(300, 0)) {
      covered += Index{none.difference.low <= 0 && none.difference.high >= 0};
      covered_within +=
          Index{none.by_rater.difference.low <= 0 && none.by_rater.difference.high >= 0};
    }
    qInfo() << "Of 300 intervals," << covered << "and" << covered_within << "cover zero";
    QVERIFY(covered >= 276 && covered <= 294 && covered_within >= 276);
  }

  void simulated_raters_recover_an_effect() {
    // The majority's threshold has a spread of 1.06, so a lift of 0.9 is worth 30 points.
    double sum = 0;
    Index found = 0;
    for (const Comparison& planted : simulated(40, 0.9F)) {
      sum += planted.difference.value;
      found += Index{planted.difference.low > 0};
    }
    QVERIFY2(std::abs(sum / 40 - 0.30) < 0.04 && found >= 24,
             qPrintable(QString("%1 %2").arg(sum / 40).arg(found)));
  }
};

REGISTER_TEST(StudyTest)
#include "study_test.moc"
