#include "ui/state/jobs.h"

#include <QTest>
#include <atomic>
#include <semaphore>
#include <thread>

#include "tests/support/registry.h"

using namespace residua;
using namespace residua::ui;

class JobsTest : public QObject {
  Q_OBJECT

 private slots:
  void a_stale_result_is_dropped_even_if_it_was_finished() {
    JobRunner runner;
    Computed<int> job(runner, Lane::Interactive);
    std::vector<int> seen;
    connect(&job, &Job::changed, this, [&] {
      if (job.value()) seen.push_back(*job.value());
    });
    std::binary_semaphore started(0);
    job.compute("first", [&](const Task&) {
      started.release();
      return 1;
    });
    started.acquire();
    job.compute("second", [](const Task&) { return 2; });
    QTRY_COMPARE(job.state(), Job::State::Idle);
    QCOMPARE(seen, std::vector{2});
  }

  void a_cancelled_job_stops_and_can_be_resumed() {
    std::atomic<bool> endless = true;
    JobRunner runner;
    Computed<int> job(runner, Lane::Interactive);
    job.compute("work", [&](const Task& task) {
      while (endless) task.report({"Looping", 1, 2});
      return 7;
    });
    QTRY_COMPARE(job.progress().total, 2);
    job.cancel();
    QVERIFY(runner.running().empty());
    Computed<int> next(runner, Lane::Interactive);
    next.compute("next", [](const Task&) { return 0; });
    QTRY_VERIFY(next.value());
    endless = false;
    job.retry();
    QTRY_VERIFY(job.value() && *job.value() == 7);
  }

  void a_failure_replaces_the_result() {
    JobRunner runner;
    Computed<int> job(runner, Lane::Files);
    job.set(std::make_shared<const int>(1));
    job.compute("work", [](const Task&) -> int { throw Error("It broke", "Mend it"); });
    QVERIFY(job.value());
    QTRY_COMPARE(job.state(), Job::State::Failed);
    QCOMPARE(job.error()->what(), "It broke. Mend it.");
    QVERIFY(!job.value());
  }

  void background_work_waits_for_interactive_work() {
    std::atomic<bool> interactive_done = false;
    std::binary_semaphore go(0);
    JobRunner runner;
    Computed<bool> urgent(runner, Lane::Interactive);
    Computed<bool> background(runner, Lane::Background);
    urgent.compute("urgent", [&](const Task&) {
      go.acquire();
      return interactive_done = true;
    });
    background.compute("background", [&](const Task&) { return interactive_done.load(); });
    QTest::qWait(50);
    go.release();
    QTRY_VERIFY(background.value());
    QVERIFY(*background.value());
  }

  void a_job_may_go_before_its_work_ends() {
    bool delivered = false;
    JobRunner runner;
    Job(runner, Lane::Interactive).start("gone", [&](const Task&) {
      return [&] { delivered = true; };
    });
    Computed<int> next(runner, Lane::Interactive);
    next.compute("next", [](const Task&) { return 0; });
    QTRY_VERIFY(next.value());
    QVERIFY(!delivered);
  }
};

REGISTER_TEST(JobsTest)
#include "jobs_test.moc"
