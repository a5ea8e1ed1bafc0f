// The shipped CUDA backend, on the emulator.

#include "engine/compute/cuda/cuda_backend.h"

#include <future>
#include <numeric>

#include "engine/compute/check/conformance.h"
#include "engine/model/forward.h"
#include "tests/cuda/card/model_check.h"
#include "tests/cuda/emulator/emulator.h"
#include "tests/support/checks.h"
#include "tests/support/fixtures.h"

using namespace residua;
using namespace residua::test;
using check::Scope;

namespace {

// No pool, so all memory is fresh NaN; and every product, grid and attention is cut into pieces.
constexpr cuda::Limits kTight{
    .idle_bytes = 0, .scratch_values = 300, .blocks = 2, .many_scores = 2000};

std::shared_ptr<Backend> emulated(Precision precision = Precision::Float32,
                                  const cuda::Limits& limits = {}) {
  return cuda::make_backend(precision, 2, limits);
}

}  // namespace

class CudaBackendTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;

 private slots:
  void cleanup() { emulator::reset(); }

  void conformance_data() {
    QTest::addColumn<bool>("reversed");
    QTest::newRow("forwards") << false;
    QTest::newRow("backwards") << true;
  }

  void conformance() {
    QFETCH(const bool, reversed);
    emulator::settings().reversed = reversed;
    CHECK_PASSED(check::run_suite(*emulated(Precision::Float32, {.idle_bytes = 0}), Scope::Full));
    CHECK_PASSED(check::run_suite(*emulated(Precision::Float32, kTight), Scope::Full));
    CHECK_PASSED(check_small_models(emulated()));
  }

  void offsets_past_2_to_the_31() {
    CHECK_PASSED(check::run_suite(*emulated(), Scope::FarOffsets));
  }

  void a_lower_precision_passes_as_itself_and_as_nothing_finer() {
    for (const auto& [precision, finer] : {std::pair(Precision::Tf32, Precision::Float32),
                                           {Precision::Bf16, Precision::Tf32},
                                           {Precision::Fp16, Precision::Float32}}) {
      const auto outcomes = check::run_suite(*emulated(precision, kTight), Scope::SelfTest);
      CHECK_PASSED(outcomes);
      QVERIFY(outcomes.front().error > check::tolerance_of(finer));
      CHECK_PASSED(check_small_models(emulated(precision)));
    }
  }

  void biases_are_added_where_cublaslt_has_no_kernel_for_it() {
    emulator::settings().adds_biases = false;
    CHECK_PASSED(check_small_models(emulated()));
  }

  void any_thread_may_work_and_free() {
    auto model = random_model(llama_shaped(1, 4, 8, 40), emulated());
    const std::vector<float> expected = losses_of(*model, {1, 2, 3});
    const auto run = [&] { return losses_of(*model, {1, 2, 3}); };
    std::array threads{std::async(std::launch::async, run), std::async(std::launch::async, run)};
    for (auto& thread : threads) QCOMPARE(thread.get(), expected);
    // Its first call to the card is a product.
    const Tensor x = model->backend->zeros(2, 2);
    const Tensor y = model->backend->clone(x);
    std::async(std::launch::async, [&] { model->backend->run(ops::Product{x, x, y}); }).get();
    std::async(std::launch::async, [&] { model.reset(); }).get();
    QCOMPARE(cudaGetLastError(), cudaSuccess);
  }

  void a_large_copy_each_way_is_whole() {
    const auto backend = emulated();
    std::vector<float> values(Backend::kMostFilled / 4 * 2 + 5);
    std::iota(values.begin(), values.end(), 0.0F);
    const Tensor x = backend->upload(values, 1);
    const Download download = backend->start_download(x.data, 4 * x.rows);
    backend->copy_in(&values[1], x.data, 4);
    QVERIFY(std::ranges::equal(std::span(static_cast<const float*>(download()), values.size()),
                               values));
  }

  void an_older_card_refuses_a_precision_that_it_lacks() {
    emulator::settings().capability = 7;
    CHECK_REFUSED(emulated(Precision::Bf16), "has no bf16 arithmetic");
    QVERIFY(!emulated(Precision::Fp16)->supports(Precision::Bf16));
  }

  void the_suite_fails_on_a_small_error_and_on_nan() {
    emulator::settings().wrong_products = true;
    QVERIFY(!check::run_suite(*emulated(), Scope::SelfTest).front().passed());
    QVERIFY(!check_small_models(emulated()).front().passed());
    QVERIFY(std::isinf(check::relative_error(std::array{NAN, 1.0F}, std::array{NAN, 1.0F})));
  }

  void a_second_run_takes_all_its_memory_from_the_pool() {
    const auto model = open_model({fixture("models/llama_bf16")}, emulated());
    const std::vector<float> first = losses_of(*model, {1, 2, 3, 4});
    emulator::counts() = {};
    QCOMPARE(losses_of(*model, {1, 2, 3, 4}), first);
    QCOMPARE(emulator::counts().allocations, 0);
  }

  void running_out_of_memory_at_any_point_is_an_error_that_passes() {
    const auto model = open_model({fixture("models/gpt2")}, emulated());
    const std::vector<TokenId> ids(9, 5);
    const std::vector<float> expected = losses_of(*model, ids);
    const std::size_t weights = emulator::settings().memory - model->backend->free_memory();
    for (std::size_t room = 0; room < 12'000; room += 1000) {
      emulator::settings().memory = weights + room;
      CHECK_REFUSED(losses_of(*model, ids), "The GPU has no room");
      QCOMPARE(model->backend->free_memory(), static_cast<Index>(room));
    }
    emulator::settings().memory = weights + 100'000;
    QCOMPARE(losses_of(*model, ids), expected);
  }
};

REGISTER_TEST(CudaBackendTest)
#include "cuda_backend_test.moc"
