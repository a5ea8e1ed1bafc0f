// The trainer of dictionaries: on planted directions, and on a model.

#include <nlohmann/json.hpp>

#include "engine/compute/cpu/cpu_backend.h"
#include "engine/compute/cuda/cuda_backend.h"
#include "engine/core/atomic_file.h"
#include "engine/core/random.h"
#include "engine/model/forward.h"
#include "engine/train/dictionary/activation_stream.h"
#include "engine/train/dictionary/dictionary_training.h"
#include "tests/support/checks.h"
#include "tests/support/fixtures.h"
#include "tests/support/scans.h"

using namespace residua;
using namespace residua::test;
using namespace residua::train;

class SparseTrainingTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;
  const std::shared_ptr<Backend> backend_ = cpu::make_backend(2, Precision::Float32);
  const std::shared_ptr<const Model> model_ = open_model({fixture("models/lens_gelu")});
  const fs::path corpus_ = sandbox_.file("ids.jsonl", id_corpus(60));

  DictionaryRecipe small_recipe() const {
    return {.model = {fixture("models/lens_gelu")},
            .features = 40,
            .k = 3,
            .corpus = {{corpus_}},
            .window = 12,
            .steps = 60,
            .batch_tokens = 64,
            .shuffled_steps = 7,
            .dead_after = 128};
  }

  Matrix uploaded(const std::vector<float>& values, Index cols) const {
    return Matrix::of(*backend_, backend_->upload(values, cols));
  }

  Matrix unit_rows(const Matrix& rows) const {
    std::vector<float> factors = lengths_of(rows);
    for (float& each : factors) each = 1 / each;
    return rows.rows_times(factors);
  }

 private slots:
  void planted_directions_are_recovered() {
    constexpr Index kWidth = 32;
    constexpr Index kPlanted = 128;
    constexpr Index kRows = 256;
    Random random(1);
    std::vector<float> values(kPlanted * kWidth);
    for (float& value : values) value = random.normal();
    const Matrix planted = unit_rows(uploaded(values, kWidth));
    const Matrix offset = uploaded(std::vector(kWidth, 2.0F), kWidth);
    const DictionaryRecipe schedule{.steps = 1200, .learning_rate = 1e-2};
    TopKTrainer trainer(*backend_, {kWidth, kWidth, 2 * kPlanted, 3, false, 50});
    for (Index step = 1; step <= schedule.steps; ++step) {
      std::vector<float> active(kRows * kPlanted);
      for (Index i = 0; i < 3 * kRows; ++i)
        active[i / 3 * kPlanted + random.below(kPlanted)] = random.uniform(0.5, 1.5);
      const Matrix rows = uploaded(active, kPlanted) * planted + offset;
      if (step == 1) trainer.initialize({rows, rows}, 0);
      trainer.step({rows, rows}, step, schedule.rate_at(step));
    }
    const std::vector<float> cosines = (planted * trainer.weights().decoder.transposed()).values();
    Index found = 0;
    for (Index i = 0; i < kPlanted; ++i)
      found += std::ranges::max(std::span(cosines).subspan(i * 2 * kPlanted, 2 * kPlanted)) >= 0.95F
                   ? 1
                   : 0;
    qInfo() << "Recovered" << found << "of" << kPlanted;
    QVERIFY(10 * found >= 9 * kPlanted);
  }

  void its_steps_are_those_of_pytorch_data() {
    QTest::addColumn<bool>("emulated");
    QTest::addRow("CPU") << false;
    QTest::addRow("emulated") << true;
  }

  // Some features are dead in the last of these steps, and are being revived.
  void its_steps_are_those_of_pytorch() {
    QFETCH(const bool, emulated);
    const std::shared_ptr<Backend> backend =
        emulated ? std::shared_ptr<Backend>(cuda::make_backend(Precision::Float32, 2)) : backend_;
    const Arrays expected = read_arrays(fixture("dictionaries/training_steps.tensors"));
    for (const std::string kind : {"autoencoder", "transcoder"}) {
      const std::string prefix = kind + ".";
      const auto array = [&](const std::string& name) {
        const Array& own = expected.at(prefix + name);
        return Matrix::of(*backend, backend->upload(own.values, own.shape.back()));
      };
      const ActivationBatch batch{array("inputs"), array("targets")};
      TopKTrainer trainer(*backend, {6, batch.targets.cols, 16, 2, kind == "transcoder", 2});
      trainer.initialize(batch, 0);
      for (const auto& [name, tensor] : trainer.state()) {
        if (name == "encoder" || name == "decoder")
          backend->run(ops::Combine{array("first_" + name), tensor});
      }
      double dead = 0;
      for (Index step = 1; step <= 5; ++step) dead = trainer.step(batch, step, 0.01).dead_share;
      QVERIFY(dead > 0.2);
      for (const auto& [name, tensor] : trainer.state()) {
        if (name.find("coder") != name.npos && name.find('.') == name.npos)
          CHECK_NEAR(backend->download(tensor), array(name).values(), 2e-5);
      }
    }
  }

  void each_pass_gives_every_token_once() {
    DictionaryRecipe recipe = small_recipe();
    recipe.corpus.max_tokens = 4 * recipe.batch_tokens;
    recipe.shuffled_steps = 2;
    recipe.complete(model_->architecture);
    const Site site = recipe.input(model_->architecture).site;
    std::vector<float> all;
    for (const auto& ids : windows_of(tokenize_corpus(model_->vocabulary, recipe.corpus), 12,
                                      model_->vocabulary.start_token)) {
      const Tensor x = forward(*model_, {.ids = ids, .keep = {{site}}}).sites.at(site);
      for (Index row = 1; row < x.rows; ++row) all.push_back(*x.row(row));
    }
    recipe.batch_tokens = std::ssize(all);
    recipe.shuffled_steps = 1;
    ActivationStream stream(*model_, recipe);
    std::vector<float> first = stream.batch(1).inputs.col_range(0, 1).values();
    std::vector<float> second = stream.batch(2).inputs.col_range(0, 1).values();
    QVERIFY(first != second && first != all);
    for (std::vector<float>* each : {&all, &first, &second}) std::ranges::sort(*each);
    CHECK_NEAR(first, all, 1e-5);
    CHECK_NEAR(second, all, 1e-5);
  }

  void what_is_saved_fits_as_it_did_in_training() {
    for (const bool transcodes : {false, true}) {
      DictionaryRecipe recipe = small_recipe();
      recipe.steps = 200;
      recipe.batch_tokens = 256;
      if (transcodes) recipe.transcode_mlp(model_->architecture);
      const fs::path folder = sandbox_.folder();
      const DictionaryRun run = train_dictionary(*model_, recipe, folder).run;
      const DictionaryPtr saved = open_dictionary({{folder}}, model_->architecture);
      QCOMPARE(saved->files().first().is_transcoder(), transcodes);
      const TokenCorpus corpus = tokenize_corpus(model_->vocabulary, recipe.corpus);
      const LayerFit fit =
          measure_fit(*model_, *saved, 0, texts_for_fit(corpus, *saved, *model_, true));
      QVERIFY(fit.variance_explained > 0.7);
      CHECK_NEAR(fit.variance_explained, static_cast<float>(run.log.back().variance_explained),
                 0.03);
    }
  }

  void a_run_that_is_stopped_resumes_to_the_same_bits() {
    const fs::path whole = sandbox_.folder();
    const DictionaryRun run = train_dictionary(*model_, small_recipe(), whole).run;
    QVERIFY(std::ranges::max(run.log, {}, &DictionaryLogEntry::dead_share).dead_share > 0);
    const fs::path parts = sandbox_.folder();
    for (const Index stop_at : {10, 21}) {
      std::stop_source stop;
      const Task task{stop.get_token(), [&](const Progress& now) {
                        if (now.stage.starts_with("Training") && now.done == stop_at)
                          stop.request_stop();
                      }};
      QVERIFY_THROWS_EXCEPTION(Cancelled, train_dictionary(*model_, small_recipe(), parts, task));
    }
    CHECK_CONTAINS(
        open_dictionary({{parts}}, model_->architecture)->files().first().notes.at(0).c_str(),
        "steps left");
    fs::rename(parts / "optimizer.state", parts / "aside");
    CHECK_REFUSED(train_dictionary(*model_, small_recipe(), parts), "cannot be resumed");
    fs::rename(parts / "aside", parts / "optimizer.state");
    const auto one_thread =
        open_model({fixture("models/lens_gelu")}, cpu::make_backend(1, Precision::Float32));
    QCOMPARE(train_dictionary(*one_thread, dictionary_recipe_named(parts), parts).resumed_step, 21);
    for (const char* name : {"sae_weights.safetensors", "optimizer.state", "training.json"})
      QVERIFY2(bytes_of(whole / name) == bytes_of(parts / name), name);
    // A finished run needs no state, and is left as it is.
    fs::remove(whole / "optimizer.state");
    QCOMPARE(train_dictionary(*model_, small_recipe(), whole).resumed_step, run.recipe.steps);
    QVERIFY(!fs::exists(whole / "optimizer.state"));
  }

  void a_folder_is_never_taken_for_another_run() {
    const fs::path folder = sandbox_.folder();
    DictionaryRecipe recipe = small_recipe();
    train_dictionary(*model_, recipe, folder);
    recipe.k = 4;
    CHECK_REFUSED(train_dictionary(*model_, recipe, folder), "dictionary.k differs");
    recipe = small_recipe();
    recipe.corpus.paths = {sandbox_.file("other.jsonl", id_corpus(60, 1))};
    CHECK_REFUSED(train_dictionary(*model_, recipe, folder), "other text");
    CHECK_REFUSED(
        train_dictionary(*open_model({fixture("models/lens_solu_old")}), small_recipe(), folder),
        "other weights");
    CHECK_REFUSED(train_dictionary(*model_, recipe, corpus_.parent_path()), "neither empty nor");
    std::string state = bytes_of(folder / "optimizer.state");
    state[state.size() / 2] ^= 1;
    write_atomically(folder / "optimizer.state", state);
    CHECK_REFUSED(train_dictionary(*model_, small_recipe(), folder), "damaged");
    recipe.k = 41;
    CHECK_REFUSED(train_dictionary(*model_, recipe, sandbox_.folder()), "only 40 features");
    CHECK_REFUSED(
        read_dictionary_recipe(sandbox_.file("a.toml", "[dictionary]\nmodel = 'a'\nsize = 3")),
        "no setting 'dictionary.size'");
  }

  void the_first_formats_are_read_and_the_bundled_dictionary_is_its_recipe_s() {
    const fs::path folder = sandbox_.copy_of("training/dictionary_run_format_1");
    DictionaryRecipe recipe =
        read_dictionary_recipe(fixture("training/dictionary_recipe_format_1.toml"));
    QCOMPARE(train_dictionary(*model_, recipe, folder).resumed_step, recipe.steps);

    recipe = dictionary_recipe_named("tiny-gelu-sae");
    const auto tiny = open_model({"tiny-gelu"});
    recipe.complete(tiny->architecture);
    DictionaryRun bundled = read_dictionary_run(locate_coders("tiny-gelu-sae", {})[0]);
    bundled.recipe.corpus.paths = recipe.corpus.paths;
    QCOMPARE(to_text(to_json(bundled.recipe)), to_text(to_json(recipe)));
    QCOMPARE(bundled.weights_hash, tiny->weights_hash);
  }
};

REGISTER_TEST(SparseTrainingTest)
#include "sparse_training_test.moc"
