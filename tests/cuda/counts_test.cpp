// With no card to time, speed is held by what the backend asks of one: launches, waits, copies and
// allocations. The models have their real sizes, and the emulator only counts.

#include <fmt/ranges.h>

#include "engine/analyses/attention.h"
#include "engine/compute/cuda/cuda_backend.h"
#include "engine/model/forward.h"
#include "engine/train/recipe.h"
#include "tests/cuda/card/workloads.h"
#include "tests/cuda/emulator/emulator.h"
#include "tests/support/checks.h"
#include "tests/support/fixtures.h"

using namespace residua;
using namespace residua::test;

#define CHECK_AT_MOST(count, most)                                                     \
  do {                                                                                 \
    qInfo("%s: %lld", #count, static_cast<long long>(count));                          \
    QVERIFY2((count) > 0 && (count) <= (most), "more than " #most ", or none at all"); \
  } while (false)

class CountsTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;
  const OpenRequest gpt2_{sandbox_.zero_gpt2(12)};

  static std::shared_ptr<Backend> card(Precision precision = Precision::Float32,
                                       const cuda::Limits& limits = {}) {
    return cuda::make_backend(precision, 2, limits);
  }

  /// Of the second time, when the pool is warm, up to and with the last copy that was held back.
  static emulator::Counts counts_of(Backend& backend, const std::function<void()>& work) {
    for (int time = 0; time < 2; ++time) {
      emulator::counts() = {};
      work();
      backend.copy_out(nullptr, nullptr, 0);
    }
    return emulator::counts();
  }

 private slots:
  void init() { emulator::settings().only_counts = true; }
  void cleanup() { emulator::reset(); }

  void loading_gpt2_takes_few_uploads_from_pinned_memory() {
    const auto backend = card();
    emulator::counts() = {};
    const auto model = open_model(gpt2_, backend);
    const emulator::Counts loading = emulator::counts();
    CHECK_AT_MOST(loading.uploads, 300);
    QCOMPARE(loading.uploaded_bytes, 4 * 124'439'808);
    QCOMPARE(loading.pinned_bytes, loading.uploaded_bytes);
    QCOMPARE(loading.allocations, 2);
  }

  void a_forward_pass_of_gpt2() {
    const auto model = open_model(gpt2_, card());
    const emulator::Counts pass = counts_of(*model->backend, [&] { losses_on(*model, 128); });
    CHECK_AT_MOST(pass.launches, 130);
    QCOMPARE(pass.products, 12 * 4 + 1);
    QCOMPARE(pass.syncs, 1);
    QCOMPARE(pass.allocations, 0);
  }

  void the_attention_command_on_gpt2() {
    const auto model = open_model(gpt2_, card());
    const emulator::Counts command = counts_of(*model->backend, [&] {
      Session session;
      session.inputs.prompt.ids = fmt::format("{}", fmt::join(some_ids(128, 999), " "));
      session.loaded.model = model;
      AttentionAnalysis analysis;
      analysis.resolve(session);
      const PromptRunPtr run = analysis.run(session);
      QCOMPARE(analysis.to_json(run, session).at("heads").size(), 144);
      QVERIFY(!analysis.to_terminal(run, session).empty());
    });
    CHECK_AT_MOST(command.syncs, 4);
  }

  void patching_every_head_of_gpt2() {
    // The effects must be numbers, so the kernels run, on GPT-2's layers and heads at a small
    // width.
    emulator::settings().only_counts = false;
    const auto model = random_model(gpt2_shaped(12, 12, 4, 50), card());
    const emulator::Counts patching = counts_of(*model->backend, [&] { patch_heads(model); });
    CHECK_AT_MOST(patching.launches, 500);
  }

  void a_training_step() {
    for (const char* name : {"tiny-attn-2l", "tiny-gelu", "tiny-solu"}) {
      const train::Recipe recipe =
          train::read_recipe(fixture("../../resources/recipes/") += name + std::string(".toml"));
      const auto backend = card();
      RandomTraining training(recipe.model, recipe.data.vocabulary, recipe.training.rows, backend);
      const emulator::Counts step = counts_of(*backend, [&] { training.step(); });
      CHECK_AT_MOST(step.launches, 200);
      QCOMPARE(step.allocations, 0);
    }
  }

  void a_scan_waits_twice_a_batch_and_selects_while_the_card_works() {
    // Its kernels run, so that there is something to select.
    emulator::settings().only_counts = false;
    RandomScan scan(random_model(gpt2_shaped(3, 1, 4, 50), card()), 12,
                    sandbox_.folder() / "a.index");
    scan.add(1);
    for (const Index windows : {2, 5, 4}) {
      emulator::counts() = {};
      scan.add(windows);
      CHECK_AT_MOST(emulator::counts().syncs, 2);
      // Selection is the last thing that `add` does, and this batch was not waited for.
      QVERIFY(emulator::is_busy());
    }
  }

  void a_16_bit_model_in_its_own_precision_converts_no_weight() {
    for (const Precision precision : {Precision::Bf16, Precision::Fp16}) {
      for (const Architecture& a : {gpt2_shaped(2, 12, 64, 1000), llama_shaped(2, 8, 64, 1000)}) {
        const auto in = [&](Precision used) {
          const auto model = random_model(a, card(used), stored_type_of(precision));
          const Weights& w = model->weights;
          const Weight& first = w.layers.front().q.matrix;
          const Weight& last = w.layers.back().mlp_out.matrix;
          emulator::settings().watched = first.data;
          emulator::settings().watched_bytes = static_cast<const char*>(last.data) -
                                               static_cast<const char*>(first.data) +
                                               2 * last.rows * last.cols;
          return counts_of(*model->backend, [&] { losses_on(*model, 300); });
        };
        const emulator::Counts own = in(precision);
        QCOMPARE(own.kernels_given_watched, 0);
        QCOMPARE(own.watched_bytes_multiplied,
                 static_cast<long long>(emulator::settings().watched_bytes));
        // Four in each layer, two for each of attention's two blocks of queries, and the logits.
        QCOMPARE(own.tensor_core_products, 2 * (4 + 4) + 1);
        QCOMPARE(own.products, own.tensor_core_products);
        QVERIFY(in(Precision::Float32).kernels_given_watched >= 2 * 4);
      }
    }
  }

  void attention_s_memory_grows_with_the_length_and_not_its_square() {
    for (const Precision precision : kPrecisions) {
      const auto bytes_for = [&](Index length) {
        const auto backend = card(precision);
        const Tensor x = backend->tensor(length, 256);
        const std::array rows{ops::AttentionRow{.q = x, .k = x, .v = x, .z = x}};
        emulator::counts() = {};
        backend->run(ops::Attention{rows, 64});
        return emulator::counts().allocated_bytes;
      };
      CHECK_AT_MOST(bytes_for(8192), 4 * bytes_for(2048));
    }
  }
};

REGISTER_TEST(CountsTest)
#include "counts_test.moc"
