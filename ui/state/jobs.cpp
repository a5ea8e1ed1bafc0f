#include "ui/state/jobs.h"

#include <chrono>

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

}  // namespace

JobRunner::JobRunner() {
  for (QThreadPool& pool : pools_) {
    pool.setMaxThreadCount(1);
    pool.setExpiryTimeout(-1);
  }
  // An export need not wait for a download.
  pools_[static_cast<int>(Lane::Files)].setMaxThreadCount(2);
}

JobRunner::~JobRunner() {
  for (QThreadPool& pool : pools_) pool.waitForDone();
}

void JobRunner::submit(Lane lane, std::function<void()> work) {
  const auto count = [this, lane](int change) {
    const std::lock_guard lock(mutex_);
    queued_[static_cast<int>(lane)] += change;
    idle_.notify_all();
  };
  count(1);
  pools_[static_cast<int>(lane)].start([count, work = std::move(work)] {
    lower_own_priority();
    work();
    count(-1);
  });
}

void JobRunner::give_way(Lane lane, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  idle_.wait(lock, stop, [&] {
    return std::all_of(&queued_[static_cast<int>(Lane::Interactive)],
                       &queued_[static_cast<int>(lane)], [](int count) { return count == 0; });
  });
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

  // A job that is gone or has moved on has asked for a stop, so `this` is safe behind that check.
  const std::stop_token stop = stop_.get_token();
  const auto post = [runner = &runner_, stop](const Delivery& call) {
    const auto if_current = [stop, call] {
      if (!stop.stop_requested()) call();
    };
    QMetaObject::invokeMethod(runner, if_current, Qt::QueuedConnection);
  };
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
