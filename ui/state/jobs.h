#pragma once

#include <QObject>
#include <array>
#include <condition_variable>
#include <deque>
#include <memory>
#include <optional>
#include <thread>

#include "engine/core/error.h"
#include "engine/core/task.h"

namespace residua::ui {

/// Their order is their priority, and they index the runner's queues.
enum class Lane {
  Files,        ///< Opening, downloading and exporting.
  Interactive,  ///< What the user is waiting to see. One at a time.
  Analysis,     ///< The same, but it may take long, so it pauses while there is interactive work.
  Rows,         ///< One pass over a task's rows, which pauses for both of those.
  Sweep,        ///< Goes on out of sight. From here on, each pauses for all that are above it.
  Background,
  Scan,
  Training,
};

class Job;

/// The window's worker threads. Work and results change hands under one standard mutex, which
/// ThreadSanitizer can follow, as it cannot the locks inside Qt.
class JobRunner : public QObject {
  Q_OBJECT

 public:
  JobRunner();
  /// Waits for the workers, so every `Job` must have gone first.
  ~JobRunner() override;

  using Call = std::function<void()>;

  /// From a worker: has `call` run on the GUI thread, unless a stop has been asked for by then. A
  /// job that is gone or has moved on has asked for one, so `call` may use the job and its owner.
  void post(const std::stop_token& stop, Call call);

  /// Oldest first.
  const std::vector<Job*>& running() const { return running_; }

 signals:
  /// A job has started, progressed or ended.
  void activity();

 private:
  friend class Job;

  void submit(Lane lane, Call work);
  void serve(int lane, const std::stop_token& stop);
  void give_way(Lane lane, const std::stop_token& stop);
  Q_INVOKABLE void run_posted();

  std::vector<Job*> running_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  static constexpr int kLanes = static_cast<int>(Lane::Training) + 1;
  std::array<std::deque<Call>, kLanes> waiting_;
  std::array<int, kLanes> unfinished_{};
  std::deque<Call> posted_;
  std::vector<std::jthread> workers_;
};

/// One place for work off the GUI thread. A new request cancels the one before, and what a stale
/// request delivers is dropped.
class Job : public QObject {
  Q_OBJECT

 public:
  enum class State { Idle, Running, Failed, Cancelled };

  /// Runs on the GUI thread.
  using Delivery = std::function<void()>;
  /// Runs on a worker, so it owns what it reads.
  using Work = std::function<Delivery(const Task&)>;

  Job(JobRunner& runner, Lane lane, QObject* parent = nullptr);
  ~Job() override;

  void start(const QString& label, Work work);
  /// At the user's wish: `retry` starts it again.
  void cancel();
  void retry() { start(label_, work_); }
  /// Forgets the request.
  void drop();

  Lane lane() const { return lane_; }
  State state() const { return state_; }
  const QString& label() const { return label_; }
  const Progress& progress() const { return progress_; }
  /// Both are set while the state is `Failed`.
  const std::optional<Error>& error() const { return error_; }
  const std::exception_ptr& failure() const { return failure_; }

 signals:
  /// The state, and with it any result.
  void changed();

 private:
  virtual void forget_result() {}
  void enter(State state);
  void finish(const Delivery& delivery, const std::exception_ptr& failure);

  JobRunner& runner_;
  Lane lane_;
  State state_ = State::Idle;
  QString label_;
  Work work_;
  std::stop_source stop_;
  Progress progress_;
  std::optional<Error> error_;
  std::exception_ptr failure_;
};

/// A job's latest result. The old one stays while the next is computed, so that nothing flickers.
template <class T>
class Computed final : public Job {
 public:
  using Job::Job;

  const std::shared_ptr<const T>& value() const { return value_; }

  void compute(const QString& label, std::function<T(const Task&)> function) {
    start(label, [this, function = std::move(function)](const Task& task) -> Delivery {
      return [this, result = std::make_shared<const T>(function(task))] { value_ = result; };
    });
  }

  void set(std::shared_ptr<const T> value) {
    value_ = std::move(value);
    drop();
  }

 private:
  void forget_result() override { value_.reset(); }

  std::shared_ptr<const T> value_;
};

}  // namespace residua::ui
