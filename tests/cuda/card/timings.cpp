#include "tests/cuda/card/timings.h"

#include <algorithm>
#include <chrono>
#include <future>

#include <fmt/format.h>
#include <unistd.h>

#include "engine/compute/check/conformance.h"
#include "engine/core/strings.h"
#include "tests/cuda/card/workloads.h"

namespace residua::test {
namespace {

// Each times its work until the card has finished.
class Stopwatch {
 public:
  Stopwatch(Backend& backend, bool small)
      : backend_(backend), small_(small), marker_(backend.zeros(1, 1)) {}

  double once(const std::function<void()>& work) const {
    const auto start = std::chrono::steady_clock::now();
    work();
    backend_.download(marker_);
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

  /// The median, after a warm-up.
  double usual(const std::function<void()>& work) const {
    std::vector<double> times{once(work)};
    if (small_) return times[0];
    times.clear();
    double total = 0;
    while (times.size() < 3 || (total < 1 && times.size() < 101))
      total += times.emplace_back(once(work));
    std::ranges::sort(times);
    return times[times.size() / 2];
  }

  void print(const char* job, const Architecture& a, Index size, double seconds) const {
    fmt::print(
        R"({{"job": "{}", "precision": "{}", "layers": {}, "heads": {}, "d_head": {}, "vocabulary": {}, "size": {}, "seconds": {}}})"
        "\n",
        job, key_of(backend_.precision()), a.n_layers, a.n_heads, a.d_head, a.d_vocab, size,
        seconds);
  }

 private:
  Backend& backend_;
  bool small_;
  Tensor marker_;
};

// Neither thread has used the card before, and both must get what one gets alone.
void run_in_two_threads(const Model& model, const std::vector<float>& expected, Index passes) {
  const auto work = [&] {
    for (Index i = 0; i < passes; ++i) {
      if (!(check::relative_error(losses_on(model, 128), expected) <=
            check::tolerance_of(Precision::Float32)))
        throw Error("Two threads on one GPU got other losses than one thread", "");
    }
  };
  std::array threads{std::async(std::launch::async, work), std::async(std::launch::async, work)};
  for (std::future<void>& thread : threads) thread.get();
}

// With the batches that the command would use, and the writing of the index.
double seconds_to_scan(const SharedModel& model, Index windows, const Stopwatch& watch) {
  const fs::path index = fs::temp_directory_path() / fmt::format("card-check-{}.index", getpid());
  RandomScan scan(model, windows, index);
  const double seconds = watch.once([&] {
    for (Index done = 0; done < windows;) {
      const Index count = std::min(ceil_div(scan.scanner().usual_batch(), 128), windows - done);
      scan.add(count);
      done += count;
    }
    scan.scanner().finish();
  });
  fs::remove(index);
  return seconds;
}

void time_gpt2(const std::shared_ptr<Backend>& backend, const Stopwatch& watch, bool small) {
  const Architecture a = small ? gpt2_shaped(2, 2, 4, 40) : gpt2_shaped(12, 12, 64, 50257);
  const SharedModel model = random_model(a, backend, stored_type_of(backend->precision()));
  const Index rows = small ? 1 : 64;
  const Index passes = small ? 1 : 20;
  const Index windows = small ? 1 : 8192;
  watch.print("patterns", a, 1, watch.usual([&] { make_patterns(*model); }));
  watch.print("batch", a, rows, watch.usual([&] { run_batch(*model, rows); }));
  watch.print("patching", a, 1, watch.usual([&] { patch_heads(model); }));
  const std::vector<float> losses = losses_on(*model, 128);
  watch.print("threads", a, passes,
              watch.usual([&] { run_in_two_threads(*model, losses, passes); }));
  watch.print("scan", a, windows, seconds_to_scan(model, windows, watch));
}

void time_training(const std::shared_ptr<Backend>& backend, const Stopwatch& watch, bool small) {
  const Architecture a = small ? gpt2_shaped(1, 2, 4, 40) : gpt2_shaped(2, 4, 32, 2048);
  const Index rows = small ? 1 : 16;
  RandomTraining training({a.n_layers, a.d_model, a.n_heads, a.d_head, a.d_mlp}, a.d_vocab, rows,
                          backend);
  watch.print("training", a, rows, watch.usual([&] { training.step(); }));
}

void time_large_model(const std::shared_ptr<Backend>& backend, const Stopwatch& watch, bool small) {
  if (const Index free = backend->free_memory(); !small && free < 20'000'000'000) {
    fmt::print(stderr, "NOT RUN: the 8B model needs 20 GB, and {} is free\n", byte_size(free));
    return;
  }
  const Architecture a = small ? llama_shaped(1, 4, 4, 40) : llama_shaped(32, 32, 128, 128256);
  const SharedModel model = random_model(a, backend, DType::BF16);
  const Index tokens = small ? 16 : 1024;
  watch.print("large", a, tokens, watch.usual([&] { losses_on(*model, tokens); }));
}

}  // namespace

void print_timings(const std::shared_ptr<Backend>& backend, bool small) {
  const Stopwatch watch(*backend, small);
  time_gpt2(backend, watch, small);
  if (backend->precision() != Precision::Fp16) time_training(backend, watch, small);
  if (backend->precision() == Precision::Bf16) time_large_model(backend, watch, small);
}

}  // namespace residua::test
