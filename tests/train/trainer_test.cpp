#include <QProcess>

#include <nlohmann/json.hpp>

#include "engine/checkpoint/bundled.h"
#include "engine/circuits/folded_model.h"
#include "engine/core/atomic_file.h"
#include "engine/core/random.h"
#include "engine/core/strings.h"
#include "engine/train/bpe_trainer.h"
#include "engine/train/comparison.h"
#include "engine/train/loss.h"
#include "engine/train/run_folder.h"
#include "engine/train/series.h"
#include "tests/support/checks.h"
#include "tests/support/command_runner.h"
#include "tests/support/mock_hub.h"
#include "tests/support/studies.h"

using namespace residua;
using namespace residua::test;
using namespace residua::train;

class TrainerTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;
  fs::path corpus_ = sandbox_.file("words.jsonl", word_corpus(300));
  std::shared_ptr<Backend> cpu_ = open_device(Device::Cpu);

  fs::path recipe_file(const std::string& model = "", const std::string& rest = "steps = 60") {
    return sandbox_.file("recipe.toml",
                         "[model]\nn_layers = 1\nd_model = 16\nn_heads = 2\nn_ctx = 16\n" + model +
                             "\n[data]\nvocabulary = 300\ncorpus = '" + corpus_.string() +
                             "'\n[training]\nrows = 4\n" + rest);
  }
  TrainResult trained(const Recipe& recipe, const fs::path& folder, const Task& task = {}) {
    Dataset data(recipe.data, recipe.model.n_ctx);
    return train::train(recipe, data, folder, cpu_, task);
  }

 private slots:
  void the_saved_model_has_the_logged_loss_data() {
    QTest::addColumn<QString>("model");
    for (const char* model :
         {"positions = 'shortformer'\nsinusoids = true", "activation = 'gelu_ln'",
          "activation = 'solu'\npositions = 'rotary'", "activation = 'solu_ln'\nsolu_blocks = 4"})
      QTest::newRow(model) << model;
  }

  void the_saved_model_has_the_logged_loss() {
    QFETCH(const QString, model);
    const Recipe recipe =
        read_recipe(recipe_file(model.toStdString(), "steps = 60\nlearning_rate = 0.02"));
    const fs::path folder = sandbox_.folder();
    const Log log = trained(recipe, folder).log;
    QVERIFY(log.back().held_out_loss < log.front().held_out_loss - 1.5);
    const std::vector<Row> rows = Dataset(recipe.data, 16).held_out();
    QCOMPARE(loss_on(*open_model({folder}), rows), log.back().held_out_loss);
    QCOMPARE(loss_on(*open_model({folder / "checkpoints/step-000030"}), rows),
             log[30].held_out_loss);
    QCOMPARE(open_model({folder})->vocabulary.start_token, 0);
    if (recipe.model.solu_blocks == 1) return;
    // The norm takes out each block's mean, so the folded outputs of a block sum to nothing.
    const FoldedModel folded(open_model({folder}));
    CHECK_NEAR(folded.neuron_outputs(0).row_range(16, 16).mean_row().values(),
               std::vector<float>(16), 1e-6);
  }

  void held_out_rows_are_never_trained_on() {
    const Recipe recipe = read_recipe(recipe_file());
    Dataset data(recipe.data, 16);
    const std::vector<Row> held_out = data.held_out();
    const Index windows = data.tokens() / 16 - std::ssize(held_out);
    const std::vector<Row> pass = data.batch(0, 1, windows);
    const std::set<Row> seen(pass.begin(), pass.end());
    QCOMPARE(std::ssize(seen), windows);
    QVERIFY(std::ranges::none_of(held_out, [&](const Row& row) { return seen.contains(row); }));
    QVERIFY(data.batch(0, 2, windows) != pass && data.batch(1, 1, windows) != pass &&
            data.batch(0, 1, windows) == pass);
  }

  void pauses_and_kills_end_in_the_same_bits() {
    const fs::path file =
        recipe_file("activation = 'solu_ln'", "steps = 400\nlog_every = 7\ncheckpoint_every = 50");
    const fs::path whole = sandbox_.folder();
    trained(read_recipe(file), whole);
    const fs::path paused = sandbox_.folder();
    std::stop_source stop;
    const Task task{stop.get_token(), [&](const Progress& at) {
                      if (at.done == 123) stop.request_stop();
                    }};
    QVERIFY_THROWS_EXCEPTION(Cancelled, trained(read_recipe(file), paused, task));
    QCOMPARE(trained(read_recipe(file), paused).resumed_step, 123);

    const fs::path killed = sandbox_.folder();
    Random random(0);
    for (const char* reached : {"000000", "000050", "000150", "000250"}) {
      QProcess process;
      process.start(program(), {"train", file.c_str(), "-o", killed.c_str(), "--device", "cpu"});
      while (!is_folder(killed / "checkpoints" / (std::string("step-") + reached)) &&
             !process.waitForFinished(1)) {
      }
      QTest::qSleep(static_cast<int>(random.below(8)));
      process.kill();
      process.waitForFinished();
    }
    QCOMPARE(
        residua_with({"train", killed.c_str(), "-o", killed.c_str(), "--device", "cpu"}).status, 0);
    for (const char* name : {"model.safetensors", "log.jsonl"}) {
      QVERIFY2(bytes_of(paused / name) == bytes_of(whole / name), name);
      QVERIFY2(bytes_of(killed / name) == bytes_of(whole / name), name);
    }
  }

  void an_extended_run_is_one_that_was_planned_so() {
    const fs::path file = recipe_file("activation = 'solu_ln'", "steps = 25\nlog_every = 10");
    const fs::path folder = sandbox_.folder();
    const Log first = trained(read_recipe(file), folder).log;
    const auto with_steps = [&](const char* steps) {
      return residua_with({"train", file.c_str(), "-o", folder.c_str(), "--steps", steps,
                           "--device", "cpu", "--json"});
    };
    const Outcome longer = with_steps("40");
    CHECK_CONTAINS(longer.err, "goes on past step 25 at its final learning rate, 0.0002");
    QVERIFY(longer.json()["resumed_step"] == 25 && longer.json()["steps"] == 40);
    QVERIFY(longer.json()["held_out_loss"] < first.back().held_out_loss);
    QCOMPARE(read_log(folder).back().learning_rate, first.back().learning_rate);
    CHECK_CONTAINS(with_steps("40").err, "had finished already");
    CHECK_CONTAINS(with_steps("30").err, "40 steps, which can be made longer but not shorter");

    const fs::path planned = sandbox_.folder();
    trained(RunFolder::recipe_of(folder), planned);
    for (const char* name : {"model.safetensors", "log.jsonl"})
      QVERIFY2(bytes_of(planned / name) == bytes_of(folder / name), name);
    const std::vector<Row> rows = Dataset(read_recipe(file).data, 16).held_out();
    CHECK_NEAR(read_log(folder).back().neurons[0], measure_neurons(*open_model({folder}), rows)[0],
               1e-4);
    const Json curves =
        residua_with({"curves", folder.c_str(), "--neurons", "dead", "--json"}).json();
    QCOMPARE(curves["log"].back()["by_layer"].size(), 1U);
  }

  void only_a_run_that_can_still_learn_is_extended() {
    Recipe recipe = read_recipe(recipe_file("", "steps = 2\nfinal_rate = 0"));
    const fs::path folder = sandbox_.folder();
    trained(recipe, folder);
    recipe.training.set_steps(4);
    CHECK_REFUSED(RunFolder::extend(folder, recipe), "its learning rate ends at zero");
  }

  void a_diverging_run_stops_and_keeps_a_good_model() {
    const fs::path folder = sandbox_.folder();
    const Recipe wild =
        read_recipe(recipe_file("", "steps = 100\nlearning_rate = 30\nwarmup_steps = 100"));
    CHECK_REFUSED(trained(wild, folder), "Training diverged at step");
    QVERIFY(loss_on(*open_model({folder}), Dataset(wild.data, 16).held_out()) <
            2 * std::log(300) + 1);
  }

  void a_folder_of_something_else_is_left_alone() {
    const fs::path folder = sandbox_.folder();
    Recipe recipe = read_recipe(recipe_file("", "steps = 2"));
    trained(recipe, folder);
    CHECK_REFUSED(trained(recipe, corpus_.parent_path()), "neither empty nor a training run");
    recipe.set_corpus({sandbox_.file("other.jsonl", word_corpus(300, 1))});
    CHECK_REFUSED(trained(recipe, folder), "began on other text");
    recipe.model.n_heads = 4;
    CHECK_REFUSED(trained(recipe, folder), "model.n_heads differs");
  }

  void a_bad_recipe_is_told_why() {
    CHECK_REFUSED(read_recipe(recipe_file("n_head = 3")), "no setting 'model.n_head'");
    CHECK_REFUSED(read_recipe(recipe_file("activation = 'swish'")), "one of gelu, solu_ln");
    CHECK_REFUSED(read_recipe(recipe_file("activation = 'solu'\nsolu_blocks = 5")),
                  "a divisor of d_mlp");
    CHECK_REFUSED(read_recipe(recipe_file("", "steps = -1")), "from 1 to");
    CHECK_REFUSED(read_recipe(recipe_file("", "learning_rate = nan")), "learning_rate");
    CHECK_REFUSED(read_recipe(recipe_file("d_model = 3")), "line 6 is not TOML");
    CHECK_REFUSED(read_recipe(sandbox_.file("new.toml", "format = 2")), "of format 2");
    QCOMPARE(bundled_recipes().size(), 7U);
    for (const std::string& name : bundled_recipes())
      QVERIFY(!read_recipe(recipe_path(name)).description.empty());
  }

  void a_run_of_format_1_resumes() {
    const fs::path folder = sandbox_.copy_of("training");
    QVERIFY(to_json(read_recipe(folder / "recipe_format_1.toml")) ==
            to_json(RunFolder::recipe_of(folder / "run_format_1")));
    const TrainResult result =
        trained(RunFolder::recipe_of(folder / "run_format_1"), folder / "run_format_1");
    QVERIFY(result.resumed_step == 2 && result.log.size() == 3);
    CHECK_NEAR(static_cast<float>(result.log.back().held_out_loss), 6.0991F, 1e-4);
    Recipe longer = read_recipe(folder / "recipe_format_1.toml");
    longer.training.set_steps(8);
    RunFolder::extend(folder / "run_format_1", longer);
    QCOMPARE(trained(longer, folder / "run_format_1").resumed_step, 4);
    longer.training.set_steps(16);
    longer.seed += 1;
    RunFolder::extend(folder / "run_format_1", longer);
    CHECK_REFUSED(trained(longer, folder / "run_format_1"), "(seed differs)");
  }

  void a_state_of_format_2_resumes_unless_it_is_damaged() {
    const fs::path folder = sandbox_.copy_of("training") / "run_format_1";
    std::string state = bytes_of(fixture("training/optimizer_format_2.state"));
    write_atomically(folder / "optimizer.state", state);
    QCOMPARE(trained(RunFolder::recipe_of(folder), folder).resumed_step, 2);
    state[state.size() / 2] ^= 1;
    write_atomically(folder / "optimizer.state", state);
    CHECK_REFUSED(trained(RunFolder::recipe_of(folder), folder), "fails its checksum");
  }

  void any_seed_is_read_back() {
    Recipe recipe = read_recipe(fixture("training/recipe_format_1.toml"));
    recipe.seed = INT64_MAX - 1;
    const fs::path folder = sandbox_.folder();
    trained(recipe, folder);
    QCOMPARE(RunFolder::recipe_of(folder).seed, recipe.seed);
    QCOMPARE(trained(recipe, folder).resumed_step, 4);
  }

  void a_folder_with_no_step_is_taken_over() {
    Recipe recipe = read_recipe(fixture("training/recipe_format_1.toml"));
    const fs::path folder = sandbox_.folder();
    Dataset data(recipe.data, recipe.model.n_ctx, {});
    const Task full{
        .on_progress = [](const Progress&) { throw OutOfMemory("No room", "Use less"); }};
    CHECK_REFUSED(
        train::train(recipe, data, folder, Devices({Device::Cpu}).choose({}).backend, full),
        "No room");
    recipe.training.rows = 3;
    QCOMPARE(trained(recipe, folder).resumed_step, 0);
    recipe.training.rows = 4;
    CHECK_REFUSED(trained(recipe, folder), "another recipe");
  }

  void a_key_of_many_dots_is_refused() {
    const std::string key = QString("a.").repeated(45'000).toStdString();
    CHECK_REFUSED(read_recipe(sandbox_.file("a.toml", key + "a = 1")), "limit of 3,000 dots");
    CHECK_REFUSED(read_recipe(sandbox_.file("a.toml", key.substr(0, 6000) + "a = 1")),
                  "nested past the limit");
  }

  // By brute force: every pair is counted afresh for each merge.
  void the_tokenizer_merges_the_commonest_pair_each_time() {
    Random random(0);
    std::vector<std::vector<std::string>> words(400);
    std::string text;
    for (auto& word : words) {
      for (Index left = 1 + random.below(7); left > 0; --left)
        text += word.emplace_back(1, "aaabbc"[random.below(6)]);
      text += '\n';
    }
    const Json trained = train_bpe({{sandbox_.file("abc.txt", text)}}, 297);
    QCOMPARE(trained["model"]["vocab"].size(), 297U);
    for (const std::string merge : trained["model"]["merges"]) {
      std::map<std::string, Index> counts;
      for (auto& word : words) {
        for (std::size_t i = 0; i + 1 < word.size(); ++i) ++counts[word[i] + " " + word[i + 1]];
        for (std::size_t i = 0; i + 1 < word.size(); ++i) {
          if (word[i] + " " + word[i + 1] != merge) continue;
          word[i] += word[i + 1];
          word.erase(word.begin() + static_cast<Index>(i) + 1);
        }
      }
      QVERIFY2(std::ranges::none_of(
                   counts, [&](const auto& each) { return each.second > counts.at(merge); }),
               merge.c_str());
    }
    const Tokenizer tokenizer(trained, "trained");
    std::string again;
    for (const Token& token : tokenizer.encode("aab \t🦙\xAD"))
      again += tokenizer.bytes_of(token.id);
    QCOMPARE(again, "aab \t🦙\xAD");
  }

  void a_comparison_shares_its_start_and_inverts_a_power_law() {
    const std::vector<std::pair<double, double>> exact{{100, 4}, {10'000, 2}, {1'000'000, 1}};
    QCOMPARE(PowerLaw::fit(exact).size_at(std::sqrt(8)), 1000.0);
    const fs::path file = recipe_file(
        "d_mlp = 32",
        "steps = 30\n[comparison]\nactivations = ['gelu', 'solu_ln']\nwidths = [8, 16]\nseeds = 2");
    const fs::path folder = sandbox_.folder();
    const Json said = residua_with({"train", file.c_str(), "-o", folder.c_str(), "--json"}).json();
    QVERIFY(said["runs"] == 8 && is_file(folder / "sizes.svg") && is_file(folder / "curves.csv"));
    const Comparison read = read_comparison(folder);
    const double first = read_log(folder / "solu_ln-width16-seed0").back().held_out_loss;
    const double second = read_log(folder / "solu_ln-width16-seed1").back().held_out_loss;
    QVERIFY(first != second && read.arms[3].loss.low == std::min(first, second) &&
            read.arms[3].size == 2048);
    QCOMPARE(said["arms"][3]["equivalent_size"].get<double>(),
             (read.baseline.size_at(first) + read.baseline.size_at(second)) / 2 / 2048);
    const auto start = [&](const char* arm) {
      return read_arrays(folder / arm / "checkpoints/step-000000/model.safetensors")
          .at("blocks.0.mlp.W_out")
          .values;
    };
    QVERIFY(start("gelu-width8-seed1") == start("solu_ln-width8-seed1") &&
            start("gelu-width8-seed1") != start("gelu-width8-seed0"));
    QCOMPARE(residua_with({"train", folder.c_str(), "-o", folder.c_str(), "--steps", "31"}).status,
             0);
    QCOMPARE(read_comparison(folder).runs.at(7).log.back().step, 31);
  }

  void a_series_is_found_in_a_folder_or_on_the_hub() {
    const auto steps = [](const std::vector<SeriesMember>& members) {
      std::vector<Index> all(members.size());
      std::ranges::transform(members, all.begin(), &SeriesMember::step);
      return all;
    };
    const fs::path folder = sandbox_.folder();
    for (const char* name :
         {"run2_100.pt", "run2_9.pt", "run2_step1000_tokens4B.pth", "final.pt", "notes_5.txt"})
      write_atomically(folder / name, "");
    QCOMPARE(steps(find_series(folder, 16)), (std::vector<Index>{9, 100, 1000}));

    MockHub::Behaviour behaviour{
        .branches = {"main", "step0", "step1", "step30", "step900", "step1000"}};
    for (const char* name : {"config.json", "model.safetensors"})
      behaviour.files[name] = bytes_of(fixture("models/gpt2") / name);
    const MockHub hub(behaviour);
    QCOMPARE(steps(find_series("lab/tiny", 3)), (std::vector<Index>{0, 30, 1000}));
    Devices devices({Device::Cpu});
    const ScoredSeries series = score_series("lab/tiny@step900,step1", 16, {}, devices);
    QCOMPARE(series.members[1].model, "lab/tiny@step900");
    QCOMPARE(series.scores[1].of(HeadScore::Induction),
             score_heads(*open_model({fixture("models/gpt2")}), {}).of(HeadScore::Induction));
  }
};

REGISTER_TEST(TrainerTest)
#include "trainer_test.moc"
