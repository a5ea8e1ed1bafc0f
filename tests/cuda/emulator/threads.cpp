// One fiber for each thread. A warp runs all the way to its next block barrier before another warp
// starts, so a missing barrier shows in one order or the other; taking turns would hide it.

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>

#include "tests/cuda/emulator/emulator.h"

dim3 gridDim, blockDim, blockIdx, threadIdx;

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker's names for a section's ends.
extern "C" char __start_emulated_shared[], __stop_emulated_shared[];

namespace emulator {
namespace {

namespace context = boost::context;
constexpr std::size_t kWarp = 32;
constexpr std::size_t kStackBytes = 64 << 10;

enum class State { Ready, AtShuffle, AtBarrier, Done };

struct Thread {
  dim3 index;
  State state = State::Ready;
  unsigned detail = 0;  // the barrier's line, or the shuffle's lane mask
  std::uint64_t bits = 0;
  context::fiber own;
  context::fiber scheduler;
};

Thread* current = nullptr;

void pause(State state, unsigned detail) {
  Thread& thread = *current;
  thread.state = state;
  thread.detail = detail;
  thread.scheduler = std::move(thread.scheduler).resume();
}

template <class Body>
void in_order(std::size_t count, Body body) {
  const bool reversed = settings().reversed;
  for (std::size_t i = 0; i < count; ++i) body(reversed ? count - 1 - i : i);
}

dim3 position(std::size_t index, dim3 size) {
  return {static_cast<unsigned>(index % size.x), static_cast<unsigned>(index / size.x % size.y),
          static_cast<unsigned>(index / size.x / size.y)};
}

bool agree(std::span<const Thread> threads) {
  return std::ranges::all_of(threads, [&](const Thread& thread) {
    return thread.state == threads[0].state && thread.detail == threads[0].detail;
  });
}

void run_warp(std::span<Thread> lanes) {
  while (true) {
    in_order(lanes.size(), [&](std::size_t lane) {
      current = &lanes[lane];
      threadIdx = current->index;
      lanes[lane].own = std::move(lanes[lane].own).resume();
    });
    if (std::ranges::count(lanes, State::AtShuffle, &Thread::state) == 0) return;
    if (lanes.size() < kWarp || !agree(lanes)) {
      fault("a shuffle that not every lane reached");
      return;
    }
    std::array<std::uint64_t, kWarp> offered{};
    std::ranges::transform(lanes, offered.begin(), &Thread::bits);
    for (std::size_t lane = 0; lane < kWarp; ++lane)
      lanes[lane].bits = offered.at(lane ^ lanes[lane].detail);
  }
}

void run_block(const std::function<void()>& kernel) {
  static auto* const stacks = new context::pooled_fixedsize_stack(kStackBytes);
  std::fill(__start_emulated_shared, __stop_emulated_shared, static_cast<char>(0xFF));
  std::vector<Thread> threads(blockDim.x * blockDim.y * blockDim.z);
  for (Thread& thread : threads) {
    thread.index = position(&thread - threads.data(), blockDim);
    thread.own = {std::allocator_arg, *stacks, [&](context::fiber&& scheduler) {
                    thread.scheduler = std::move(scheduler);
                    kernel();
                    thread.state = State::Done;
                    thread.detail = 0;
                    return std::move(thread.scheduler);
                  }};
  }
  while (threads[0].state != State::Done && cudaGetLastError() == cudaSuccess) {
    in_order((threads.size() + kWarp - 1) / kWarp, [&](std::size_t warp) {
      run_warp(
          std::span(threads).subspan(warp * kWarp, std::min(kWarp, threads.size() - warp * kWarp)));
    });
    if (!agree(threads)) fault("a barrier that not every thread reached");
  }
}

bool is_legal(dim3 size, dim3 limit) {
  return std::min({size.x, size.y, size.z}) > 0 && size.x <= limit.x && size.y <= limit.y &&
         size.z <= limit.z;
}

}  // namespace

void barrier(unsigned line) { pause(State::AtBarrier, line); }

std::uint64_t shuffle(unsigned mask, std::uint64_t bits, unsigned lane_mask) {
  if (mask != 0xFFFFFFFFU) fault("a shuffle of part of a warp, which is not emulated");
  current->bits = bits;
  pause(State::AtShuffle, lane_mask);
  return current->bits;
}

cudaError_t launch(const cudaLaunchConfig_t& config, const std::vector<const void*>& words,
                   const std::function<void()>& thread) {
  const dim3 block = config.blockDim;
  if (!is_legal(config.gridDim, {0x7FFFFFFF, 65535, 65535}) || !is_legal(block, {1024, 1024, 64}) ||
      block.x * block.y * block.z > 1024) {
    return cudaErrorInvalidConfiguration;
  }
  const DeviceAccess access;
  if (const cudaError_t status = enqueue(config.stream); status != cudaSuccess) return status;
#if __has_builtin(__builtin_clear_padding)  // Otherwise padding could hold anything.
  if (std::ranges::any_of(words, is_host_pointer))
    return fault("a host pointer among a kernel's parameters");
#endif
  ++counts().launches;
  if (std::ranges::any_of(words, is_watched)) ++counts().kernels_given_watched;
  if (settings().only_counts) return cudaSuccess;
  gridDim = config.gridDim;
  blockDim = block;
  in_order(std::size_t{gridDim.x} * gridDim.y * gridDim.z, [&](std::size_t index) {
    blockIdx = position(index, gridDim);
    if (cudaGetLastError() == cudaSuccess) run_block(thread);
  });
  return status_after_work();
}

}  // namespace emulator
