#pragma once

#include "ui/state/jobs.h"

namespace residua::ui {

/// A job whose result can be shown as it grows. What it has shown stays if it stops.
template <class T>
class LiveJob {
 public:
  using Show = std::function<void(const T&)>;

  /// `changed` is called on the GUI thread, for each new value and each change of state.
  LiveJob(JobRunner& runner, Lane lane, std::function<void()> changed)
      : job_(runner, lane), changed_(std::move(changed)) {
    QObject::connect(&job_, &Job::changed, &job_, [this] { collect(true); });
    QObject::connect(&runner, &JobRunner::activity, &job_, [this] { collect(false); });
  }

  Job& job() { return job_; }
  bool is_running() const { return job_.state() == Job::State::Running; }
  const std::optional<T>& value() const { return value_; }

  void start(const QString& label, std::function<void(const Task&, const Show&)> work,
             std::optional<T> meanwhile = {}) {
    value_ = std::move(meanwhile);
    // The worker may outlive this, so it writes to a box that it shares.
    box_ = std::make_shared<Box>();
    job_.start(label, [box = box_, work = std::move(work)](const Task& task) -> Job::Delivery {
      work(task, [&](const T& value) {
        const std::lock_guard lock(box->mutex);
        box->latest = value;
      });
      return [] {};
    });
  }

  /// Forgets the request, and what it has shown.
  void drop() {
    value_.reset();
    box_.reset();
    job_.drop();
  }

 private:
  struct Box {
    std::mutex mutex;
    std::optional<T> latest;
  };

  void collect(bool state_changed) {
    std::optional<T> latest;
    if (box_) {
      const std::lock_guard lock(box_->mutex);
      latest.swap(box_->latest);
    }
    const bool is_new = latest.has_value();
    if (is_new) value_ = std::move(latest);
    if (is_new || state_changed) changed_();
  }

  Job job_;
  std::function<void()> changed_;
  std::shared_ptr<Box> box_;
  std::optional<T> value_;
};

}  // namespace residua::ui
