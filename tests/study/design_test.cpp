// What makes a study fit to publish: blinding, controls, seeds, attention checks and the plan.

#include <nlohmann/json.hpp>

#include "engine/core/digest.h"
#include "engine/core/random.h"
#include "engine/core/strings.h"
#include "engine/study/one_token.h"
#include "engine/study/registration.h"
#include "engine/study/report_data.h"
#include "engine/study/report_tables.h"
#include "engine/study/report_text.h"
#include "engine/study/scan_arms.h"
#include "engine/units/spaces/neuron_mixtures.h"
#include "engine/units/spaces/registry.h"
#include "engine/units/unit_weights.h"
#include "tests/support/checks.h"
#include "tests/support/command_runner.h"
#include "tests/support/scans.h"
#include "tests/support/studies.h"

using namespace residua;
using namespace residua::study;
using namespace residua::test;

class DesignTest : public QObject {
  Q_OBJECT

  using Rule = std::function<Answer(Index rater, Index item, const Key& key)>;

  Sandbox sandbox_;
  fs::path words_ = sandbox_.file("words.jsonl", word_corpus(120));
  fs::path ids_ = sandbox_.file("ids.jsonl", id_corpus(120));
  fs::path model_ = sandbox_.text_model();
  fs::path gelu_ =
      scanned(sandbox_, open_model({model_}), {.corpus = {{words_}}, .source = {model_}});
  fs::path relu_ = scanned(sandbox_, open_model({relu_model(sandbox_)}), {.corpus = {{words_}}});

  Plan plan(Index neurons, std::vector<std::string> raters = {"Ann"}) const {
    return {{{"alpha", gelu_}, {"omega", relu_}}, std::move(raters), neurons};
  }
  fs::path created(Plan plan, const CorpusRequest& corpus = {}) {
    fs::path path = sandbox_.folder() / "a.study";
    Devices devices({Device::Cpu});
    scan_arms(plan, path, corpus, devices);
    Study::create(path, plan);
    return path;
  }
  std::unique_ptr<Study> rated(const fs::path& path, const Rule& rule) {
    auto study = std::make_unique<Study>(path, Journal::Access::Append);
    const Key key = peek_at_key(path);
    for (Index rater = 0; rater < std::ssize(study->plan().raters); ++rater) {
      study->import(answer_all(path, rater, sandbox_.folder(), [&](const Item& item) {
        const auto at = std::ranges::find(study->items(), item.id, &Item::id);
        return rule(rater, at - study->items().begin(), key);
      }));
    }
    study->lock();
    study->unblind();
    return study;
  }
  static Answer yes_to_omega(Index, Index item, const Key& key) {
    return {.interpretable = key.items[item].arm == 1};
  }
  static QString tables_text(const Report& report) { return terminal_text_of(report).c_str(); }

 private slots:
  void graded_shading_gives_solu_away_and_the_peak_does_not() {
    Plan bundled{{{"GELU", "tiny-gelu"}, {"SoLU", "tiny-solu"}}, {"Ann"}, 30};
    Devices devices({Device::Cpu});
    scan_arms(bundled, sandbox_.folder() / "a.study", {{words_}}, devices);
    const Study graded(created(bundled));
    QVERIFY(graded.display_check().fires() && graded.display_check().accuracy > 0.85);
    CHECK_CONTAINS(graded.warnings().back().c_str(), "Shading only the peak");

    bundled.shading = Shading::Peak;
    const Study peak(created(bundled));
    QVERIFY(!peak.display_check().fires() && peak.warnings().size() == 1);
    for (const Item& item : peak.items()) {
      for (const Passage& snippet : item.snippets) {
        for (Index i = 0; i < std::ssize(snippet.spans); ++i)
          QCOMPARE(snippet.spans[i].shade, i == snippet.marked ? kFullShade : 0);
      }
    }
  }

  void the_check_seldom_fires_when_arms_are_dealt_at_random() {
    Plan short_items = plan(30);
    short_items.least_windows = 2;
    Sample sample = draw_sample(short_items);
    Random random(0);
    int fired = 0;
    double accuracy = 0;
    for (int deal = 0; deal < 60; ++deal) {
      random.shuffle(sample.key.items);
      const DisplayCheck check = check_display(sample.items, sample.key.items, 2);
      fired += check.fires() ? 1 : 0;
      accuracy += check.accuracy / 60;
    }
    QVERIFY2(fired <= 3 && std::abs(accuracy - 0.5) < 0.04, qPrintable(QString::number(accuracy)));
  }

  void the_words_on_blinding_follow_the_guesses() {
    Plan guessing = plan(12, {"Ann", "Bo"});
    guessing.asks_guess = true;
    const fs::path blank = created(guessing);
    const auto guessed = [&](const std::function<const char*(Index arm)>& guess) {
      const fs::path copy = sandbox_.folder() / "copy.study";
      fs::copy_file(blank, copy);
      return rated(copy, [&](Index rater, Index item, const Key& key) {
        return Answer{.interpretable = true, .guess = rater == 0 ? guess(key.items[item].arm) : ""};
      });
    };
    const auto seen_through = guessed([](Index arm) { return arm == 0 ? "alpha" : "omega"; });
    const Report report = analyse(*seen_through);
    // Bo never guessed, and so does not halve the index.
    QVERIFY(report.arms[0].blinding.value == 1 && report.arms[0].blinding.low > 0.4);
    QCOMPARE(report.arms[0].blinding_by_rater[1].value, 0);
    CHECK_CONTAINS(methods_of(report).c_str(), "so the blinding did not hold");
    CHECK_CONTAINS(blinding_of(analyse(*guessed([](Index) { return "alpha"; }))).c_str(),
                   "no better than chance");
    CHECK_CONTAINS(blinding_of(analyse(*guessed([](Index) { return ""; }))).c_str(),
                   "never named one");
  }

  void the_result_is_the_treatment_minus_the_baseline() {
    const auto study = rated(created(plan(10)), yes_to_omega);
    const Report report = analyse(*study);
    QCOMPARE(
        result_of(report),
        "One rater judged 100.0% of the neurons in omega interpretable, against 0.0% in alpha: "
        "a difference of +100.0 points (95% interval 60.8 to 100.0; p < 0.001).");
    CHECK_CONTAINS(tables_text(report), "omega − alpha");
    QCOMPARE(examples_of(report).size(), 2U);

    Plan reversed = plan(10);
    reversed.baseline = "omega";
    const auto other = rated(created(reversed), yes_to_omega);
    QVERIFY(to_json(analyse(*other))["primary"]["difference"]["value"] == -1);
    reversed.treatment = "beta";
    CHECK_REFUSED(created(reversed), "no arm called 'beta'");
  }

  void an_interval_and_a_test_that_disagree_are_explained() {
    // 4 of 10 against 0 of 10: Newcombe's interval starts at 3.8 points, and Fisher's p is 0.087.
    Index said = 0;
    const auto study = rated(created(plan(10)), [&](Index, Index item, const Key& key) {
      const bool yes = key.items[item].arm == 1 && said++ < 4;
      return Answer{.interpretable = yes, .seconds = yes ? 9 : NAN};
    });
    const QString text = tables_text(analyse(*study));
    for (const char* part :
         {"which is not significant", "The interval and the test disagree", "9 s (4 of 10)"})
      CHECK_CONTAINS(text, part);
  }

  void controls_are_scanned_from_the_treatments_index() {
    Plan controlled{{{"alpha", gelu_}}, {"Ann"}, 8};
    controlled.add_control(Control::Untrained);
    controlled.add_control(Control::RandomDirections);
    const fs::path path = created(controlled);
    Study study(path, Journal::Access::Append);
    Packet packet(study.write_packet(sandbox_.folder(), 0), Journal::Access::Append);
    QCOMPARE(answer_by_one_token(packet), 24);
    study.import(packet.path());
    study.lock();
    study.unblind();
    const Key& key = study.key();
    QVERIFY(key.arms[1].weights_hash != key.arms[0].weights_hash &&
            key.arms[2].weights_hash == key.arms[0].weights_hash);
    const Report report = analyse(study);
    std::vector<double> expected(3);
    for (const Secret& secret : key.items) {
      QCOMPARE(secret.unit.space, secret.arm == 2 ? kRandomSpace : kNeuronSpace);
      std::map<TokenId, int> peaks;
      for (const Snippet& each :
           NeuronIndex(study.index_of(secret.arm, 0)).report(secret.unit).strongest)
        expected[secret.arm] += ++peaks[each.ids[each.marked]] == 16 ? 1 : 0;
    }
    for (Index arm = 0; arm < 3; ++arm) QCOMPARE(report.arms[arm].one_token.yes, expected[arm]);
    // The untrained network is the baseline here, so it gets one verdict, in the result.
    CHECK_CONTAINS(result_of(report).c_str(), "in Untrained: a difference of");
    QVERIFY(controls_of(report).starts_with("Random directions reached"));
    CHECK_CONTAINS(result_of(report).c_str(), "A model or script judged");
  }

  void a_snippet_keeps_its_spaces_and_shows_other_whitespace() {
    const Passage passage{.spans = {{" a\tb \n\u00A0\x1B", kFullShade}}};
    QCOMPARE(shaded_line(passage, Shading::Peak), std::string("⟦ a⇥b ↵\\u00A0\\x1B⟧"));
  }

  void an_untrained_twin_keeps_nothing_that_was_learned() {
    const std::vector<TokenId> text{1, 5, 9, 5, 9, 2};
    for (const char* family : {"gpt2", "gemma3", "llama_bf16", "lens_solu_old", "gpt_neox"}) {
      const std::string name = fixture("models") / family;
      const auto trained = open_model({name});
      const auto twin = open_model({"untrained:" + name});
      const std::vector<float> losses = losses_of(*twin, text);
      QVERIFY(std::ranges::all_of(losses, [](float loss) { return std::isfinite(loss); }));
      QVERIFY(losses != losses_of(*trained, text) &&
              losses == losses_of(*open_model({"untrained:" + name}), text));
      const Weight& matrix = twin->weights.layers[0].mlp_in.matrix;
      double squares = 0;
      for (const float value : twin->backend->download(matrix)) squares += value * value;
      QVERIFY2(std::abs(std::sqrt(squares / static_cast<double>(matrix.cols)) - 0.6) < 0.08,
               family);
    }
  }

  void mixtures_are_products_of_the_neurons_activations() {
    const FoldedModel model(open_model({fixture("models/llama")}));
    const Index width = model.architecture().d_mlp;
    const std::vector<std::vector<TokenId>> text{{1, 5, 9, 2}};
    const auto of = [&](const char* space, Index unit) {
      return activations_of(model, {space, 1, unit}, text)[0];
    };
    std::vector<float> negated = of(kNeuronSpace, 3);
    for (float& value : negated) value = -value;
    CHECK_NEAR(of(kNegativeSpace, 3), negated, 1e-6);
    // The first direction of layer 1 is the first numbers of that seed.
    Random random(1);
    std::vector<float> sums(4);
    float squares = 0;
    for (Index neuron = 0; neuron < width; ++neuron) {
      const float weight = random.normal();
      squares += weight * weight;
      const std::vector<float> own = of(kNeuronSpace, neuron);
      for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += weight * own[i];
    }
    for (float& sum : sums) sum /= std::sqrt(squares);
    CHECK_NEAR(of(kRandomSpace, 0), sums, 1e-5);
  }

  void arms_may_be_different_spaces_of_one_model() {
    for (const auto& [family, space] :
         {std::pair("lens_solu_old", kAfterLnSpace), std::pair("llama", kNegativeSpace)}) {
      const std::string model = fixture("models") / family;
      const Plan poles{
          {{"one", model}, {.name = "other", .index = model, .space = space}}, {"Ann"}, 4};
      const auto study = rated(created(poles, {{ids_}}), yes_to_omega);
      QVERIFY(study->index_of(0, 0) == study->index_of(1, 0));
      const NeuronIndex index(study->index_of(0, 0));
      for (std::size_t i = 0; i < 8; ++i) {
        Unit unit = study->key().items[i].unit;
        if (study->key().items[i].arm == 1) unit.space = space;
        const std::vector<Snippet> strongest = index.report(unit).strongest;
        for (std::size_t k = 0; k < 20; ++k) {
          const Passage& shown = study->items()[i].snippets[k];
          QCOMPARE(shown.spans[shown.marked].text,
                   " " + index.token_texts()[strongest[k].ids[strongest[k].marked]]);
        }
      }
    }
    const Plan plain{{{.name = "a", .index = model_, .space = kNegativeSpace}}, {"Ann"}, 4};
    CHECK_REFUSED(created(plain, {{words_}}), "has no gated MLPs");
  }

  void an_arms_interval_allows_for_its_seeds() {
    Plan seeded = plan(21);
    seeded.arms[0].other_seeds = {gelu_};
    CHECK_REFUSED(created(seeded), "same weights twice");
    seeded.arms[0].other_seeds = {"untrained:" + model_.string()};
    const auto study = rated(created(seeded), [](Index, Index item, const Key& key) {
      return Answer{.interpretable = key.items[item].arm == 0 && key.items[item].seed == 0};
    });
    const Report report = analyse(*study);
    const ArmResult& arm = report.arms[0];
    QVERIFY(arm.by_seed[0].n == 11 && arm.by_seed[1].n == 10 && arm.share.yes == 11);
    QVERIFY(arm.share.low == 0 && arm.share.high == 1 && arm.counting_late.low == 0);
    QVERIFY(report.comparisons[0].fisher_p < 0.001 && report.comparisons[0].p > 0.4);
    CHECK_CONTAINS(tables_text(report), "Shares by seed");
  }

  void a_rater_who_fails_the_checks_is_left_out() {
    for (const TaskKind task : values_of<TaskKind>()) {
      Plan checked = plan(3, {"Careful", "Careless"});
      checked.task = task;
      checked.least_windows = 5;
      checked.attention_checks = 4;
      const fs::path path = created(checked);
      Study study(path, Journal::Access::Append);
      Packet careful(study.write_packet(sandbox_.folder(), 0), Journal::Access::Append);
      QCOMPARE(answer_by_one_token(careful), 10);
      study.import(careful.path());
      study.import(answer_all(path, 1, sandbox_.folder(), [&](const Item&) {
        return task == TaskKind::Intruder ? Answer{.intruder = 0} : Answer{.interpretable = false};
      }));
      study.lock();
      study.unblind();
      const Report report = analyse(study);
      QVERIFY(report.raters[0].checks_passed == 4 && report.raters[1].excluded);
      QVERIFY(report.items.size() == 6 && report.items[0].votes.all == 1);
      QCOMPARE(report.with_excluded.value_or(Findings{}).items.at(0).votes.all, 2);
      CHECK_CONTAINS(methods_of(report).c_str(), "This left out Careless.");
      for (const Item& item : study.items())
        QVERIFY(item.snippets.size() == 5 &&
                item.examples.size() == study.items()[0].examples.size());
      CsvWriter csv(path.parent_path() / "answers.csv");
      write_answers(report, csv);
      csv.commit();
      const QString rows = bytes_of(path.parent_path() / "answers.csv").c_str();
      QVERIFY(rows.count(",excluded,") == 6 && rows.count(",check_") == 8);
    }
  }

  void people_and_models_are_reported_apart() {
    const auto study =
        rated(created(plan(10, {"Ann", "M1", "M2"})), [](Index rater, Index item, const Key& key) {
          return rater == 0 ? yes_to_omega(rater, item, key)
                            : Answer{.interpretable = true, .by = "a model"};
        });
    const Json json = to_json(analyse(*study));
    QVERIFY(json["arms"][0]["yes"] == 0 && json["people"]["primary"]["difference"]["value"] == 1);
    QCOMPARE(caveat_of(analyse(*study), Among::MainFindings), "");
    QVERIFY(json["models"]["arms"][0]["yes"] == 10);
    QVERIFY(json["agreement_of_people_with_models"]["raw"] == 0.5);
  }

  void the_spectrums_ranks_are_those_of_a_count() {
    Plan spectrum{{{"only", gelu_}}, {"Ann"}, 3};
    spectrum.task = TaskKind::Spectrum;
    const FoldedModel model(open_model({model_}));
    std::vector<std::vector<TokenId>> texts;
    const WindowRequest windows{{{words_}},
                                NeuronIndex(gelu_).info().window,
                                NeuronIndex(gelu_).info().provenance.start_token};
    cut_windows(model.model().vocabulary, windows,
                [&](CutWindow&& window) { texts.push_back(std::move(window).ids); }, {});
    for (const Secret& secret : draw_sample(spectrum).key.items) {
      std::vector<float> all;
      for (const std::vector<float>& own : activations_of(model, secret.unit, texts))
        all.insert(all.end(), own.begin() + (windows.start_token ? 1 : 0), own.end());
      const float top = std::ranges::max(all);
      for (const Drawn& drawn : secret.examples) {
        if (drawn.share == 0) continue;
        const auto above = static_cast<double>(
            std::ranges::count_if(all, [&](float x) { return x >= drawn.share * top * 0.99999; }));
        const double said = drawn.rank * static_cast<double>(all.size());
        QVERIFY2(std::abs(said - above) <= 0.3 * above + 6,
                 qPrintable(QString("%1 %2").arg(said).arg(above)));
      }
    }
  }

  void only_text_that_was_read_is_named() {
    const fs::path unread = sandbox_.file("unread.txt", "never reached");
    const Plan cut{{{"only", model_}}, {"Ann"}, 2};
    const auto study = rated(created(cut, {{words_, unread}, {}, 1500}), yes_to_omega);
    const QString methods = methods_of(analyse(*study)).c_str();
    CHECK_CONTAINS(methods, "on words.jsonl (1,500 tokens");
    CHECK_CONTAINS(methods, "and read no later text");
  }

  void the_plan_is_exported_with_its_hashes_before_any_rating() {
    const QString study = (sandbox_.folder() / "a.study").c_str();
    const fs::path words = sandbox_.file("instruction.txt", "Say <yes>\r\nor no.\r\n");
    const Outcome made = residua_with({"study",
                                       "new",
                                       study,
                                       "--arm",
                                       QString("A=") + gelu_.c_str(),
                                       QString("B=") + relu_.c_str(),
                                       "--rater",
                                       "Ann",
                                       "--neurons",
                                       "10",
                                       "--shading",
                                       "peak",
                                       "--hypothesis",
                                       "B is clearer.",
                                       "--instruction",
                                       words.c_str(),
                                       "--attention-checks",
                                       "2",
                                       "--dead-below",
                                       "5"});
    QVERIFY2(made.status == 0, qPrintable(made.err));
    const Json plan = residua_with({"study", "plan", study, "--json"}).json();
    QVERIFY(plan["plan_hash"] == sha256(to_text(plan["plan"])) && plan["neurons_needed"] == 70);
    const QString text = residua_with({"study", "plan", study}).out;
    for (const char* part : {"no answer had been imported", "B is clearer.", "B minus A",
                             "a power of 8%", "Say <yes>\nor no.", "2 attention checks"})
      CHECK_CONTAINS(text, part);
    const fs::path packet = Study(study.toStdString()).write_packet(sandbox_.folder(), 0);
    QCOMPARE(instruction_of(Packet(packet, Journal::Access::Read).cover()), "Say <yes>\nor no.");
    QCOMPARE(residua_with({"study", "script", packet.c_str()}).status, 0);
    QCOMPARE(residua_with({"study", "import", study, packet.c_str()}).status, 0);
    CHECK_CONTAINS(residua_with({"study", "plan", study}).out, "this is not a pre-registration");
  }

  void a_web_pages_answers_are_a_persons_and_go_on_in_a_packet() {
    const fs::path path = created(plan(2));
    Study study(path, Journal::Access::Append);
    const fs::path folder = sandbox_.folder();
    const PacketCover cover = Packet(study.write_packet(folder, 0), Journal::Access::Read).cover();
    const auto sent = [&](const std::vector<Json>& answers) {
      return sandbox_.file("Ann.answers.json",
                           R"({"residua":"answers",)" + to_text(Json{{"format_version", 1},
                                                                     {"study", cover.study},
                                                                     {"key_hash", cover.key_hash},
                                                                     {"rater", "Ann"},
                                                                     {"answers", answers}})
                                                            .substr(1));
    };
    const auto answer = [&](Index item, const Json& verdict) {
      return Json{{"id", study.items()[item].id},
                  {"interpretable", verdict},
                  {"seconds", 3},
                  {"time", "2026-01-01T00:00:00Z"}};
    };
    QCOMPARE(study.import(sent({answer(0, true)})).answers, 1);
    QCOMPARE(study.import(sent({answer(0, true), answer(1, false)})).answers, 1);
    QCOMPARE(study.import(sent({answer(0, true)})).answers, 0);
    CHECK_REFUSED(study.import(sent({answer(0, false)})), "has diverged");
    CHECK_REFUSED(study.import(sent({answer(2, nullptr)})), "needs 'interpretable'");
    CHECK_REFUSED(study.import(study.write_page(folder, 0)), "the rating page itself");
    QVERIFY(study.progress()[0].by.empty() && study.progress()[0].answered == 2);

    Packet later(study.write_packet(sandbox_.folder(), 0), Journal::Access::Append);
    later.record({{.id = study.items()[2].id, .interpretable = true}});
    QCOMPARE(study.import(later.path()).answers, 1);
    CHECK_REFUSED(Study(created(plan(2))).write_page(folder, 0), "is not overwritten");
  }
};

REGISTER_TEST(DesignTest)
#include "design_test.moc"
