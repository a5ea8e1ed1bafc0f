// Kernels that are broken on purpose. If the emulator let one through, its word on the shipped
// kernels would be worth nothing.

#include "tests/cuda/emulator/emulator.h"

#include <csignal>
#include <thread>

#include <cublas_v2.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/compute/cuda/kernel_tools.cuh"
#include "tests/support/checks.h"

using namespace residua;
using namespace residua::cuda;
using Values = std::vector<float>;

namespace {

constexpr unsigned kCount = 64;

// Each thread of the second warp reads what the first wrote, or the other way round.
__global__ void pass_across(float* out, bool forwards, bool with_barrier) {
  __shared__ float cells[kCount];
  cells[threadIdx.x] = 1;
  if (with_barrier) __syncthreads();
  out[threadIdx.x] = cells[threadIdx.x % kWarp + (forwards ? 0 : kWarp)];
}

__global__ void reuse_without_barrier(float* out) {
  __shared__ float cells[kCount];
  cells[threadIdx.x] = 1;
  __syncthreads();
  out[threadIdx.x] = cells[kCount - 1 - threadIdx.x];
  cells[threadIdx.x] = 2;
}

__global__ void barrier_in_a_branch(float*) {
  if (threadIdx.x < kWarp) __syncthreads();
}

__global__ void shuffle_in_a_branch(float* out) {
  if (threadIdx.x % 2 == 0) out[threadIdx.x] = warp_reduce(1.0F, Sum());
}

__global__ void write_at(float* out, Index shift) { out[threadIdx.x + shift] = 1; }

__global__ void add_one(float* out) { out[threadIdx.x] += 1; }

}  // namespace

class EmulatorTest : public QObject {
  Q_OBJECT

  Stream stream_{Limits{}};

  template <class Kernel, class... Arguments>
  Values run(Kernel kernel, Arguments... arguments) {
    const Buffer out = stream_.resident(kCount * 4);
    launch(kernel, {1, kCount}, stream_, static_cast<float*>(out.get()), arguments...);
    Values values(kCount);
    stream_.copy_out(out.get(), values.data(), kCount * 4);
    return values;
  }

  template <class... Arguments>
  int orders_that_give_ones(Arguments... arguments) {
    int count = 0;
    for (const bool reversed : {false, true}) {
      emulator::settings().reversed = reversed;
      count += run(arguments...) == Values(kCount, 1) ? 1 : 0;
    }
    return count;
  }

 private slots:
  void cleanup() {
    emulator::reset();
    // A fault may also have been met while releasing memory.
    refusal([] { cuda::check(cudaSuccess, ""); });
  }

  void a_sound_kernel_passes() { QCOMPARE(orders_that_give_ones(pass_across, true, true), 2); }

  void a_missing_barrier_shows_in_one_order_or_the_other() {
    QCOMPARE(orders_that_give_ones(pass_across, true, false), 1);
    QCOMPARE(orders_that_give_ones(pass_across, false, false), 1);
    QCOMPARE(orders_that_give_ones(reuse_without_barrier), 0);
  }

  void a_barrier_that_some_skip() {
    CHECK_REFUSED(run(barrier_in_a_branch), "a barrier that not every thread reached");
  }

  void a_shuffle_that_some_skip() {
    CHECK_REFUSED(run(shuffle_in_a_branch), "a shuffle that not every lane reached");
  }

  void a_write_past_either_end() {
    for (const Index shift : {-1, 1}) {
      CHECK_REFUSED(run(write_at, shift), "a write outside an allocation");
      emulator::reset();
    }
  }

  void fresh_memory_is_nan() { QVERIFY(std::isnan(run(add_one)[0])); }

  void illegal_launch_sizes() {
    const DeviceArray<float> out(stream_, 2048);
    CHECK_REFUSED(launch(add_one, {1, 1025}, stream_, out.data()), "an illegal launch size");
    CHECK_REFUSED(launch(add_one, {{1, 65536}, 1}, stream_, out.data()), "an illegal launch size");
  }

  void a_host_pointer_given_to_a_kernel() {
#if __has_builtin(__builtin_clear_padding)
    Values host(kCount);
    CHECK_REFUSED(launch(add_one, {1, kCount}, stream_, host.data()), "a host pointer");
#else
    QSKIP("Only GCC can tell a parameter's padding from its pointers.");
#endif
  }

  void a_device_pointer_followed_on_the_host() {
    const DeviceArray<float> out(stream_, 1);
    const pid_t child = fork();
    if (child == 0) {
      const rlimit no_core{};
      setrlimit(RLIMIT_CORE, &no_core);
      std::signal(SIGSEGV, SIG_DFL);
      *out.data() = 1;
      _exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    QVERIFY(WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
  }

  void work_from_a_thread_that_has_selected_no_card() {
    const DeviceArray<float> out(stream_, 1);
    cudaStream_t handle = stream_.handle();
    const float one = 1;
    std::thread([&] {
      cudaMemcpyAsync(out.data(), &one, 4, cudaMemcpyHostToDevice, handle);
    }).join();
    CHECK_REFUSED(run(add_one), "selected no card");
  }

  void pinned_memory_is_the_card_s_until_the_host_has_waited() {
    const DeviceArray<float> cell(stream_, Values{3});
    const Buffer pinned = allocate_pinned(4);
    float& host = *static_cast<float*>(pinned.get());
    cudaMemcpyAsync(&host, cell.data(), 4, cudaMemcpyDeviceToHost, stream_.handle());
    QVERIFY(std::isnan(host));
    emulator::counts() = {};
    for (int time = 0; time < 2; ++time)
      QCOMPARE(cudaStreamSynchronize(stream_.handle()), cudaSuccess);
    QCOMPARE(host, 3.0F);
    QCOMPARE(emulator::counts().syncs, 1);
    cudaMemcpyAsync(cell.data(), &host, 4, cudaMemcpyHostToDevice, stream_.handle());
    host = 4;
    CHECK_REFUSED(run(add_one), "changed before the card had read it");
  }

  void products_are_column_major_and_check_leading_dimensions() {
    const DeviceArray<float> a(stream_, Values{1, 2, 3, 4, 5, 6});
    const DeviceArray<float> b(stream_, Values{1, 10, 100});
    const DeviceArray<float> c(stream_, 2);
    cublasHandle_t handle = nullptr;
    cublasCreate(&handle);
    cublasSetStream(handle, stream_.handle());
    const auto multiply = [&, one = 1.0F, zero = 0.0F](int lda) {
      return cublasGemmStridedBatchedEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, 2, 1, 3, &one, a.data(),
                                        CUDA_R_32F, lda, 0, b.data(), CUDA_R_32F, 3, 0, &zero,
                                        c.data(), CUDA_R_32F, 2, 0, 1, CUBLAS_COMPUTE_32F,
                                        CUBLAS_GEMM_DEFAULT);
    };
    QCOMPARE(multiply(1), CUBLAS_STATUS_INVALID_VALUE);
    QCOMPARE(multiply(2), CUBLAS_STATUS_SUCCESS);
    cublasDestroy(handle);
    Values product(2);
    c.copy_to(product);
    QCOMPARE(product, (Values{531, 642}));
  }
};

REGISTER_TEST(EmulatorTest)
#include "emulator_test.moc"
