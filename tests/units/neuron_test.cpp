// On a model built by hand, whose neurons are known.

#include <numeric>

#include <fmt/ranges.h>

#include "engine/core/atomic_file.h"
#include "engine/core/database.h"
#include "engine/core/random.h"
#include "engine/core/strings.h"
#include "engine/units/hypothesis.h"
#include "engine/units/index/index_writer.h"
#include "engine/units/label_table.h"
#include "engine/units/search.h"
#include "engine/units/similar.h"
#include "engine/units/unit_weights.h"
#include "tests/support/checks.h"
#include "tests/support/scans.h"

using namespace residua;
using namespace residua::test;

class NeuronTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;
  std::shared_ptr<const Model> model_ = open_model({sandbox_.planted_neurons()});
  const fs::path corpus_ = sandbox_.file("ids.jsonl", id_corpus(400));

  NeuronIndex index_of(const std::string& text) {
    return NeuronIndex(scanned(sandbox_, model_, {.corpus = {{sandbox_.file("a.txt", text)}}}));
  }
  NeuronIndex usual_index() {
    return NeuronIndex(scanned(sandbox_, model_, {.corpus = {{corpus_}}}));
  }

 private slots:
  void every_token_is_scanned_to_the_last() {
    for (const Index length : {3, 129}) {
      const NeuronIndex index = index_of(QString("2 ").repeated(length - 1).toStdString() + "7");
      QCOMPARE(index.info().tokens(), length);
      const Snippet top = index.report({}).strongest[0];
      QCOMPARE(top.ids,
               length == 3 ? std::vector<TokenId>({0, 2, 2, 7}) : std::vector<TokenId>({0, 2, 7}));
      QCOMPARE(top.marked, std::ssize(top.ids) - 1);
    }
  }

  void the_start_token_is_left_out() {
    const UnitReport report = index_of("1 7 2 3").report({});
    QCOMPARE(report.max, 5);
    QCOMPARE(report.strongest[0].activations, (std::vector<float>{100, 0, 5, 0, 0}));
    QCOMPARE(report.density, 0.25);
    QCOMPARE(std::reduce(report.counts.begin(), report.counts.end()), 4);
    QCOMPARE(report.counts[levels::bin_of(5)], 1);
    QCOMPARE(levels::bin_edge(levels::bin_of(5)), 5);
  }

  void a_repeated_header_is_one_example() {
    const fs::path folder = sandbox_.folder();
    for (int i = 0; i < 500; ++i)
      write_atomically(folder / (std::to_string(i) + ".txt"), QString("%1 1 2 3 4 5 6 9 7 10 %2 %3")
                                                                  .arg(11 + i % 9)
                                                                  .arg(11 + i % 19)
                                                                  .arg(11 + i % 17)
                                                                  .toStdString());
    const NeuronIndex index(scanned(sandbox_, model_, {.corpus = {{folder}}}));
    QCOMPARE(index.info().documents(), 500);
    const UnitReport report = index.report({});
    QCOMPARE(report.strongest.size(), 1);
    QCOMPARE(report.intervals[0].samples.size(), 1);
    QCOMPARE(report.intervals[0].tokens, 500);
  }

  void a_weak_sample_is_marked_beside_a_strong_token() {
    const Snippet weak = index_of("1 7 8 2").report({}).intervals.at(1).samples.at(0);
    QCOMPARE(weak.ids[weak.marked], 8);
    QCOMPARE(weak.at(weak.marked - 1), 5);
  }

  void a_hypothesis_is_held_to_both_kinds_of_miss() {
    const NeuronIndex index = usual_index();
    const FoldedModel folded(model_);
    const FoldedModel other(open_model({fixture("models/gpt2")}));
    const HypothesisTest test = test_hypothesis(index, &folded, {{}, R"(\b(7|9)\b)", 200});
    QCOMPARE(test.levels[0].precision.value, 1);
    const auto weak = std::ranges::find(test.levels, 1, &HypothesisLevel::low);
    QVERIFY(weak->firings > 0 && weak->fitting == 0);
    CHECK_NEAR(static_cast<float>(test.recall(test.levels[0]).value), 0.5F, 0.15);
    QVERIFY(!test.unexplained.empty() && !test.missed.empty());
    for (const Snippet& each : test.unexplained) QCOMPARE(each.ids[each.marked], 8);
    for (const Snippet& each : test.missed) QCOMPARE(each.ids[each.marked], 9);
    QCOMPARE(test_hypothesis(index, nullptr, {{}, "7"}).matches, 0);
    CHECK_REFUSED(test_hypothesis(index, nullptr, {{}, "(7"}), "cannot use the pattern");
    CHECK_REFUSED(test_hypothesis(index, &other, {{}, "7"}), "other weights");
  }

  void correlations_agree_with_the_activations() {
    const auto model = open_model({fixture("models/gpt2")});
    const NeuronIndex index(scanned(sandbox_, model, {.corpus = {{corpus_}}, .window = 16}));
    std::vector<std::vector<TokenId>> texts;
    cut_windows(model->vocabulary, {{{corpus_}}, 16, model->vocabulary.start_token},
                [&](CutWindow&& window) { texts.push_back(window.ids); });
    const auto standardised = [&](const Unit& unit) {
      std::vector<double> all;
      for (const std::vector<float>& each : activations_of(FoldedModel(model), unit, texts))
        all.insert(all.end(), each.begin() + (model->vocabulary.start_token ? 1 : 0), each.end());
      const double mean = std::reduce(all.begin(), all.end()) / static_cast<double>(all.size());
      for (double& value : all) value -= mean;
      const double length = std::sqrt(std::inner_product(all.begin(), all.end(), all.begin(), 0.0));
      for (double& value : all) value /= length;
      return all;
    };
    const std::vector<double> own = standardised({});
    const std::vector<RankedUnit> all = similar_units(index, {}, index, 1000);
    QCOMPARE(std::ssize(all), 2 * model->architecture.d_mlp - 1);
    double squares = 0;
    for (std::size_t i = 0; i < 20; ++i) {
      const RankedUnit& each = all[i * all.size() / 20];
      squares += std::pow(each.value - std::inner_product(own.begin(), own.end(),
                                                          standardised(each.id).begin(), 0.0),
                          2);
    }
    QVERIFY2(std::sqrt(squares / 20) < 0.06, qPrintable(QString::number(std::sqrt(squares / 20))));
  }

  void similar_neurons_are_found_across_indexes() {
    const NeuronIndex index = usual_index();
    const NeuronIndex shorter(scanned(sandbox_, model_, {.corpus = {{corpus_}}, .window = 9}));
    QCOMPARE(similar_units(index, {}, index, 1)[0].id.name(), "0.1");
    CHECK_NEAR(similar_units(index, {}, shorter, 1)[0].value, 1, 1e-4);
    const NeuronIndex half(scanned(sandbox_, model_, {.corpus = {{corpus_}}, .shard = {0, 2}}));
    CHECK_REFUSED(similar_units(index, {}, half, 1), "not scanned on the same text");
  }

  void searches_and_weights_find_the_planted_neurons() {
    const NeuronIndex index = usual_index();
    const FoldedModel folded(model_);
    const std::vector<UnitSummary> units = index.summaries(kNeuronSpace);
    const Labels labels{{{kNeuronSpace, 1, 2}, {"Sevens", "après one"}}};
    const auto best = [&](const UnitSearch& search) {
      return std::ranges::max(find_units(units, search, &index, &folded, labels), {},
                              &FoundUnit::score)
          .unit->id.name();
    };
    QCOMPARE(best({.fires_on = "9"}), "0.2");
    QCOMPARE(best({.promotes = "11"}), "0.0");
    QCOMPARE(best({"APRÈS"}), "1.2");
    QCOMPARE(find_units(units, {"1."}, nullptr, nullptr, {}).size(), 4);
    const LogitWeights logits = logit_weights(folded, {kNeuronSpace, 0, 0}, 1);
    QCOMPARE(logits.raised[0].id, 11);
    CHECK_NEAR(logits.raised[0].value, 1 - 1 / 32.0F, 1e-6);
    const Link onward = neuron_links(folded, {kNeuronSpace, 0, 0}, 1).to_neurons[0];
    QCOMPARE(onward.component.name(), "mlp1.2");
    CHECK_NEAR(onward.weight, 0.8F, 1e-6);
    QCOMPARE(neuron_links(folded, {kNeuronSpace, 1, 2}, 1).from_neurons[0].component.name(),
             "mlp0.0");
  }

  void labels_are_kept_by_weights_and_stay_text() {
    const Label odd{"=1+1", "'); DROP TABLE labels; --\né", "Ann", "2026-01-02"};
    save_label("a", {kNeuronSpace, 0, 1}, odd);
    save_label("a", {kNeuronSpace, 0, 2}, {"gone"});
    save_label("a", {kNeuronSpace, 0, 2}, {});
    save_label("b", {kNeuronSpace, 0, 1}, {"other"});
    QCOMPARE(read_labels("a"), (Labels{{{kNeuronSpace, 0, 1}, odd}}));
    const fs::path csv = sandbox_.folder() / "labels.csv";
    export_labels(read_labels("a"), {}, csv);
    CHECK_CONTAINS(QString::fromStdString(bytes_of(csv)), "0,1,'=1+1,");
    CHECK_REFUSED(save_label("a", {}, {"x"}, corpus_), "not a Residua file of labels");
  }

  void released_formats_open() {
    const NeuronIndex index(fixture("neurons/index_format_1.index"));
    const UnitReport report = index.report({});
    QCOMPARE(index.info().summary(), "7 tokens in 1 document");
    QCOMPARE(report.strongest[0].activations, (std::vector<float>{100, 0, 5, 1, 0, 0, 0, 0}));
    QCOMPARE(report.intervals.size(), 2);
    // Its hashes are today's, or it could be neither resumed nor merged.
    QCOMPARE(difference(index.path(), index_of("1 7 8 2 9 3 4").path()), "");
    QCOMPARE(index.info().corpora[0].fingerprint,
             index_of("1 7 8 2 9 3 4").info().corpora[0].fingerprint);
    QCOMPARE(read_labels(index.info().provenance.weights_hash,
                         fixture("neurons/labels_format_1.sqlite")),
             (Labels{{{kNeuronSpace, 0, 0}, {"sevens", "weakly, eights"}}}));
  }

  void a_scan_of_format_1_is_merged_and_resumed() {
    const auto model = open_model({fixture("models/lens_solu_old")});
    const fs::path half = sandbox_.copy_of("neurons") / "half_format_1.index";
    ScanRequest request{.corpus = {{fixture("neurons/ids.jsonl")}}, .layers = {1}};
    const fs::path whole = scanned(sandbox_, model, request);
    QCOMPARE(NeuronIndex(half).info().spaces, NeuronIndex(whole).info().spaces);
    request.shard = {0, 2};
    QCOMPARE(difference(half, scanned(sandbox_, model, request)), "");
    request.shard = {1, 2};
    const fs::path merged = sandbox_.folder() / "m.index";
    merge_indexes({half, scanned(sandbox_, model, request)}, merged);
    QCOMPARE(difference(merged, whole), "");
    QVERIFY(bytes_of(half) == bytes_of(fixture("neurons/half_format_1.index")));
    request.shard = {};
    request.index = half;
    QCOMPARE(scan(FoldedModel(model), request).resumed_tokens, 84);
    QCOMPARE(difference(half, whole), "");
  }

  void labels_of_format_1_migrate_on_the_first_write() {
    const std::string weights =
        NeuronIndex(fixture("neurons/index_format_1.index")).info().provenance.weights_hash;
    const std::string released = bytes_of(fixture("neurons/labels_format_1.sqlite"));
    const fs::path file = sandbox_.file("labels.sqlite", released);
    Labels labels = read_labels(weights, file);
    QCOMPARE(label_in(labels, {kAfterLnSpace, 0, 0}).label, "sevens");
    QCOMPARE(label_in(labels, {kHeadSpace, 0, 0}).label, "");
    QVERIFY(bytes_of(file) == released);
    {
      // While another program reads, the write cannot be committed, and nor is the migration.
      const Database reader(file, {"file of labels", 0x52734E4C, 1});
      reader.execute("BEGIN; SELECT * FROM labels;");
      CHECK_REFUSED(save_label(weights, {}, {"lost"}, file), "another program");
    }
    QVERIFY(bytes_of(file) == released);
    labels[{kHeadSpace, 0, 0}] = {.label = "a head", .date = "2026-01-02"};
    labels[{kNeuronSpace, 0, 1}] = {.label = "either reading", .date = "2026-01-02"};
    save_label(weights, {kHeadSpace, 0, 0}, labels[{kHeadSpace, 0, 0}], file);
    save_label(weights, {kAfterLnSpace, 0, 1}, labels[{kNeuronSpace, 0, 1}], file);
    QCOMPARE(read_labels(weights, file), labels);
    const fs::path csv = sandbox_.folder() / "labels.csv";
    export_labels(labels, {}, csv);
    CHECK_CONTAINS(QString::fromStdString(bytes_of(csv)), R"(0,0,"a head",,head)");
  }

  // The samples hold a space, "probe", that this test has never registered.
  void files_of_format_2_open() {
    const NeuronIndex index(fixture("neurons/index_format_2.index"));
    QCOMPARE(index.info().spaces,
             (std::vector<IndexedSpace>{{kHeadSpace, 3, {1}}, {"probe", 11, {1}, true}}));
    const Unit probe = index.summaries("probe").at(7).id;
    QCOMPARE(probe, (Unit{"probe", 1, 7}));
    CHECK_NEAR(index.report(probe).max, 0.856142F, 1e-4);
    QCOMPARE(read_labels(index.info().provenance.weights_hash,
                         fixture("neurons/labels_format_2.sqlite")),
             (Labels{{{kNeuronSpace, 1, 7}, {"a neuron", "its note"}}, {probe, {"a probe"}}}));
  }

  // The sample of format 4 is that of format 3, scanned again and killed, so it has an update.
  void formats_3_and_4_hold_the_same_scan() {
    const fs::path folder = sandbox_.copy_of("neurons");
    const fs::path old = folder / "index_format_3.index";
    const fs::path killed = folder / "index_format_4.index";
    const Index with_update = NeuronIndex(killed).info().tokens();
    QVERIFY(with_update >
            NeuronIndex(sandbox_.file("alone.index", bytes_of(killed))).info().tokens());
    const auto model = open_model({fixture("models/lens_attn_only")});
    const ScanRequest request{.corpus = {{folder / "ids.jsonl"}},
                              .index = killed,
                              .window = 16,
                              .layers = {1},
                              .spaces = {kHeadSpace}};
    QCOMPARE(scan(FoldedModel(model), request).resumed_tokens, with_update);
    QCOMPARE(difference(killed, old), "");
    const UnitReport before = NeuronIndex(old).report({kHeadSpace, 1, 2});
    const UnitReport after = NeuronIndex(killed).report({kHeadSpace, 1, 2});
    // Windows that agree up to their peak tie, and the processor's rounding decides which is kept.
    const auto up_to_peak = [](const auto& all, Index peak) {
      return std::vector(all.begin(), all.begin() + peak + 1);
    };
    for (std::size_t i = 0; i < before.strongest.size(); ++i) {
      const Snippet& was = before.strongest[i];
      const Snippet& now = after.strongest.at(i);
      QCOMPARE(up_to_peak(now.ids, now.marked), up_to_peak(was.ids, was.marked));
      CHECK_NEAR(now.at(now.marked), was.at(was.marked), 1e-4);
      if (now.ids == was.ids) CHECK_NEAR(now.activations, was.activations, 1e-4);
    }
  }

  void a_flipped_bit_is_a_message_and_never_a_wrong_number_data() {
    QTest::addColumn<QString>("name");
    QTest::newRow("format 3") << "index_format_3.index";
    QTest::newRow("format 4") << "index_format_4.index";
  }

  void a_flipped_bit_is_a_message_and_never_a_wrong_number() {
    QFETCH(const QString, name);
    const std::string bytes = bytes_of(fixture("neurons") / name.toStdString());
    const auto all_in = [&](const std::string& file) {
      const NeuronIndex index(sandbox_.file("a.index", file));
      std::string all = to_text(index.info()) + join(index.token_texts(), " ");
      for (const UnitSummary& unit : index.summaries(kHeadSpace)) {
        const UnitReport report = index.report(unit.id);
        all += fmt::format("{} {} {} {} {}", unit.id.name(), unit.max, unit.density, unit.peaks,
                           report.counts);
        for (const Snippet& each : report.strongest)
          all += fmt::format("{} {}", each.ids, each.activations);
      }
      index.for_each_window([&](const Window& each) {
        return !(all += fmt::format("{} {} {}", each.ids, each.source, each.offset)).empty();
      });
      return all + fmt::format("{}", index.sketch({kHeadSpace, 1}));
    };
    const std::string whole = all_in(bytes);
    Random random(0);
    Index refused = 0;
    for (int trial = 0; trial < 400; ++trial) {
      std::string changed = bytes;
      // Half of the flips fall on the headers of pages, which say where the rows are.
      const Index at = random.below(std::ssize(bytes));
      changed[trial % 2 == 0 ? at : at / 4096 * 4096 + at % 24] ^=
          static_cast<char>(1 << random.below(8));
      try {
        QVERIFY(all_in(changed) == whole);
      } catch (const Error&) {
        ++refused;
      }
    }
    QVERIFY(refused > 100);
  }

  void a_damaged_or_newer_index_is_refused() {
    std::string bytes = bytes_of(fixture("neurons/index_format_1.index"));
    const auto read_all = [&](const std::string& changed) {
      const NeuronIndex index(sandbox_.file("a.index", changed));
      for (const UnitSummary& unit : index.summaries(kNeuronSpace)) index.report(unit.id);
      similar_units(index, {}, index, 3);
    };
    CHECK_REFUSED(read_all(bytes.substr(0, bytes.size() / 2)), "is damaged");
    CHECK_REFUSED(read_all(""), "is not a Residua neuron index");
    Random random(0);
    Index refused = 0;
    for (int trial = 0; trial < 200; ++trial) {
      std::string changed = bytes;
      for (int i = 0; i < 60; ++i)
        changed[100 + random.below(std::ssize(bytes) - 100)] = static_cast<char>(random.below(256));
      refused += refusal([&] { read_all(changed); }).contains("a.index") ? 1 : 0;
    }
    QVERIFY(refused > 20);
    for (const char* key : {"n_heads", "window", "seed", "documents", "paths"})
      CHECK_REFUSED(read_all(replace_all(bytes, std::string(key) + "\":",
                                         std::string(std::strlen(key), 'x') + "\":")),
                    "is damaged");
    bytes[63] = 5;
    CHECK_REFUSED(read_all(bytes), "of format 5");
  }
};

REGISTER_TEST(NeuronTest)
#include "neuron_test.moc"
