#include "ui/state/jobs.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include <sys/resource.h>
#include <unistd.h>

namespace residua::ui {
namespace {

constexpr std::chrono::milliseconds kProgressInterval{40};

// On Linux this applies to the calling thread and to the helpers that it goes on to start, so
// the GUI thread gets a core even when all are busy.
void lower_own_priority() {
  static const int base = getpriority(PRIO_PROCESS, getpid());
  setpriority(PRIO_PROCESS, gettid(), base + 10);
}

std::function<void()> take_first(std::deque<std::function<void()>>& calls) {
  std::function<void()> first = std::move(calls.front());
  calls.pop_front();
  return first;
}

}  // namespace

JobRunner::JobRunner() {
  const auto add_worker = [this](int lane) {
    workers_.emplace_back([this, lane](const std::stop_token& stop) { serve(lane, stop); });
  };
  for (int lane = 0; lane < kLanes; ++lane) add_worker(lane);
  // An export need not wait for a download.
  add_worker(static_cast<int>(Lane::Files));
}

JobRunner::~JobRunner() { workers_.clear(); }

void JobRunner::submit(Lane lane, Call work) {
  const std::lock_guard lock(mutex_);
  waiting_[static_cast<int>(lane)].push_back(std::move(work));
  ++unfinished_[static_cast<int>(lane)];
  changed_.notify_all();
}

void JobRunner::serve(int lane, const std::stop_token& stop) {
  lower_own_priority();
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return !waiting_[lane].empty(); })) {
    Call work = take_first(waiting_[lane]);
    lock.unlock();
    std::exchange(work, {})();
    lock.lock();
    --unfinished_[lane];
    changed_.notify_all();
  }
}

void JobRunner::give_way(Lane lane, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, stop, [&] {
    return std::all_of(&unfinished_[static_cast<int>(Lane::Interactive)],
                       &unfinished_[static_cast<int>(lane)], [](int count) { return count == 0; });
  });
}

void JobRunner::post(const std::stop_token& stop, Call call) {
  std::unique_lock lock(mutex_);
  posted_.emplace_back([stop, call = std::move(call)] {
    if (!stop.stop_requested()) call();
  });
  lock.unlock();
  QMetaObject::invokeMethod(this, "run_posted", Qt::QueuedConnection);
}

void JobRunner::run_posted() {
  std::unique_lock lock(mutex_);
  const Call call = take_first(posted_);
  lock.unlock();
  call();
}

Job::Job(JobRunner& runner, Lane lane, QObject* parent)
    : QObject(parent), runner_(runner), lane_(lane) {}

Job::~Job() {
  stop_.request_stop();
  std::erase(runner_.running_, this);
}

void Job::start(const QString& label, Work work) {
  std::exchange(stop_, {}).request_stop();
  label_ = label;
  work_ = std::move(work);
  progress_ = {};

  const std::stop_token stop = stop_.get_token();
  const auto post = [runner = &runner_, stop](const Delivery& call) { runner->post(stop, call); };
  Task task{.stop = stop};
  task.on_progress = [this, post,
                      due = std::chrono::steady_clock::now()](const Progress& progress) mutable {
    const auto now = std::chrono::steady_clock::now();
    if (now < due && progress.total > 0) return;
    due = now + kProgressInterval;
    post([this, progress] {
      progress_ = progress;
      emit runner_.activity();
    });
  };
  if (lane_ > Lane::Interactive) {
    task.yield = [runner = &runner_, lane = lane_, stop] { runner->give_way(lane, stop); };
  }
  runner_.submit(lane_, [this, post, task, work = work_] {
    try {
      task.check();
      post([this, delivery = work(task)] { finish(delivery, nullptr); });
    } catch (...) {
      post([this, failure = std::current_exception()] { finish({}, failure); });
    }
  });
  enter(State::Running);
}

void Job::finish(const Delivery& delivery, const std::exception_ptr& failure) {
  if (!failure) {
    work_ = {};
    const std::stop_token stop = stop_.get_token();
    delivery();
    // The delivery may itself have started the next request.
    if (!stop.stop_requested()) enter(State::Idle);
    return;
  }
  failure_ = failure;
  try {
    std::rethrow_exception(failure);
  } catch (...) {
    error_ = current_error();
  }
  forget_result();
  enter(State::Failed);
}

void Job::cancel() {
  if (state_ != State::Running) return;
  stop_.request_stop();
  forget_result();
  enter(State::Cancelled);
}

void Job::drop() {
  stop_.request_stop();
  work_ = {};
  enter(State::Idle);
}

void Job::enter(State state) {
  state_ = state;
  if (state != State::Failed) {
    error_.reset();
    failure_ = nullptr;
  }
  std::erase(runner_.running_, this);
  if (state == State::Running) runner_.running_.push_back(this);
  emit changed();
  emit runner_.activity();
}

}  // namespace residua::ui
