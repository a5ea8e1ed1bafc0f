#include "engine/compute/parallel.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>

namespace residua {
namespace {

// Waking a thread takes longer than many of a pass's operations do.
constexpr std::chrono::microseconds kPatience{500};

template <class Ready>
bool soon(Ready ready) {
  if (ready()) return true;
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (std::chrono::steady_clock::now() < deadline) {
    std::this_thread::yield();
    if (ready()) return true;
  }
  return false;
}

thread_local bool inside_loop = false;

struct Loop {
  const std::function<void(Index)>& body;
  Index count;
  std::atomic<Index> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;

  void work() {
    const bool nested = std::exchange(inside_loop, true);
    for (Index i = next++; i < count && !failed; i = next++) {
      try {
        body(i);
      } catch (...) {
        if (!failed.exchange(true)) failure = std::current_exception();
      }
    }
    inside_loop = nested;
  }
};

// One thread's helpers, which inherit its priority. A loop waits only for those that have joined
// it, so unlike OpenMP's barriers it does not stall on a busy machine.
class Team : public std::enable_shared_from_this<Team> {
 public:
  void run(Loop& loop, int helpers) {
    for (; size_ < helpers; ++size_) std::thread(&Team::help, shared_from_this()).detach();
    loop_ = &loop;
    offer(helpers);
    loop.work();
    seats_ = 0;
    wait_until([this] { return inside_ == 0; });
  }

  void dismiss() { offer(-1); }

 private:
  void offer(int seats) {
    seats_ = seats;
    wake();
  }

  void wake() {
    if (asleep_ == 0) return;
    const std::lock_guard lock(mutex_);
    changed_.notify_all();
  }

  template <class Ready>
  void wait_until(Ready ready) {
    if (soon(ready)) return;
    std::unique_lock lock(mutex_);
    ++asleep_;
    changed_.wait(lock, ready);
    --asleep_;
  }

  void help() {
    while (seats_ >= 0) {
      wait_until([this] { return seats_ != 0; });
      // Counted before it takes a seat, so that the loop cannot end in between.
      ++inside_;
      int free = seats_;
      if (free > 0 && seats_.compare_exchange_strong(free, free - 1)) loop_->work();
      if (--inside_ == 0) wake();
    }
  }

  Loop* loop_ = nullptr;
  int size_ = 0;
  std::atomic<int> seats_ = 0;  // negative once the team is dismissed
  std::atomic<int> inside_ = 0;
  std::atomic<int> asleep_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
};

Team& own_team() {
  thread_local const std::shared_ptr<Team> kTeam = std::make_shared<Team>();
  thread_local const std::unique_ptr<Team, void (*)(Team*)> kLease(
      kTeam.get(), [](Team* team) { team->dismiss(); });
  return *kLease;
}

}  // namespace

void parallel_for(Index count, int threads, const std::function<void(Index)>& body) {
  Loop loop{body, count};
  const int helpers = inside_loop ? 0 : static_cast<int>(std::min<Index>(threads, count)) - 1;
  helpers > 0 ? own_team().run(loop, helpers) : loop.work();
  if (loop.failure) std::rethrow_exception(loop.failure);
}

}  // namespace residua
