// The scan command as separate processes: under a real mpirun, and killed.

#include <QProcess>
#include <QStandardPaths>
#include <csignal>

#include <nlohmann/json.hpp>

#include "engine/core/strings.h"
#include "engine/units/scan/heartbeat.h"
#include "tests/support/checks.h"
#include "tests/support/command_runner.h"
#include "tests/support/scans.h"

using namespace residua;
using namespace residua::test;

class RanksTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;
  const fs::path model_ = fixture("models/llama");
  const fs::path corpus_ = sandbox_.file("ids.jsonl", id_corpus(600));
  const fs::path whole_ =
      scanned(sandbox_, open_model({model_}), {.corpus = {{corpus_}}, .window = 16});

  QStringList scan_to(const fs::path& index, bool slowly = false) const {
    return QStringList{"scan",     model_.c_str(), corpus_.c_str(), "-o", index.c_str(),
                       "--window", "16",           "--json"} +
           (slowly ? QStringList{"--save-every", "0", "--batch-tokens", "16"} : QStringList());
  }

  static void start_ranks(QProcess& process, int ranks, const QStringList& arguments) {
    process.start("mpirun", QStringList{"--allow-run-as-root", "--oversubscribe", "-n",
                                        QString::number(ranks), program()} +
                                arguments);
  }

  // Zero if it is not running.
  static int process_of_rank(const fs::path& index, int rank) {
    for (const fs::path& folder : fs::directory_iterator("/proc")) {
      const auto holds = [&](const char* name, const QByteArray& text) {
        QFile file((folder / name).c_str());
        return file.open(QIODevice::ReadOnly) && file.readAll().contains(text);
      };
      if (holds("cmdline", index.c_str()) &&
          holds("environ", "OMPI_COMM_WORLD_RANK=" + QByteArray::number(rank) + '\0'))
        return std::stoi(folder.filename());
    }
    return 0;
  }

 private slots:
  void the_fixed_keys_are_there() {
    const fs::path index = sandbox_.folder() / "index";
    const Json scan =
        residua_with(scan_to(index) << "--layers" << "1" << "--max-tokens" << "500").json();
    QCOMPARE(scan["tokens"].get<int>(), 500);
    QVERIFY(scan["documents"] > 10 && scan["documents"] < 40);
    const Json neuron = residua_with({"neuron", index.c_str(), "1.3", "--json"}).json();
    const Json& top = neuron["examples"][0];
    QVERIFY(top["activations"][top["peak"].get<int>()] == neuron["max"] &&
            top["ids"].size() == top["activations"].size());
    const Outcome absent = residua_with({"neuron", index.c_str(), "0.3"});
    QCOMPARE(absent.status, 1);
    CHECK_CONTAINS(absent.err, "its layers are 1");
    QCOMPARE(residua_with({"scan", model_.c_str(), corpus_.c_str()}).status, 2);
    QCOMPARE(residua_with(scan_to(index) << "--shard" << "0/3").status, 1);
    QCOMPARE(residua_with({"labels", index.c_str(), "--neuron", "1.3", "--label", "threes"}).status,
             0);
    QCOMPARE(residua_with(scan_to(index) << "--overwrite").status, 0);
    QVERIFY(residua_with({"neurons", index.c_str(), "--find", "threes", "--json"})
                .json()["neurons"][0]["neuron"] == "1.3");
  }

  void a_killed_scan_resumes() {
    const fs::path index = sandbox_.folder() / "a.index";
    for (const int pause : {0, 13, 47, 101}) {
      QProcess scan;
      const Index before = is_file(index) ? NeuronIndex(index).info().tokens() : 0;
      scan.start(program(), scan_to(index, true));
      QTRY_VERIFY_WITH_TIMEOUT(is_file(index) && NeuronIndex(index).info().tokens() > before,
                               60'000);
      if (pause == 0) {
        CHECK_CONTAINS(residua_with(scan_to(index)).err, "another scan is writing it");
        CHECK_CONTAINS(
            residua_with({"merge", whole_.c_str(), "-o", index.c_str(), "--overwrite"}).err,
            "another scan is writing it");
      }
      QTest::qSleep(pause);
      scan.kill();
      scan.waitForFinished();
    }
    QProcess scan;
    const Index before = NeuronIndex(index).info().tokens();
    scan.start(program(), scan_to(index, true));
    QTRY_VERIFY_WITH_TIMEOUT(NeuronIndex(index).info().tokens() > before, 60'000);
    scan.terminate();
    QVERIFY(scan.waitForFinished());
    CHECK_CONTAINS(scan.readAllStandardError(), "what it had done is saved");
    QVERIFY(residua_with(scan_to(index)).json()["resumed_tokens"] > 0);
    QCOMPARE(difference(index, whole_), "");
  }

  void slurm_s_tasks_make_the_same_index() {
    const fs::path index = sandbox_.folder() / "a.index";
    for (const char* task : {"2", "1", "0"})
      QCOMPARE(residua_with(scan_to(index), {{"SLURM_PROCID", task}, {"SLURM_STEP_NUM_TASKS", "3"}})
                   .out.isEmpty(),
               task[0] != '0');
    QCOMPARE(difference(index, whole_), "");
  }

  void the_first_rank_says_whom_it_awaits_and_gives_up() {
    const fs::path index = sandbox_.folder() / "a.index";
    const Variables first{{"SLURM_PROCID", "0"}, {"SLURM_STEP_NUM_TASKS", "3"}};
    const Outcome alone = residua_with(scan_to(index) << "--rank-timeout" << "2", first);
    QCOMPARE(alone.status, 1);
    CHECK_CONTAINS(alone.err, "Waiting for ranks 1, 2 of 3.");
    CHECK_CONTAINS(alone.err, "no sign of ranks 1, 2 of 3 for 2 s");
    QVERIFY(residua_with(scan_to(index) << "--no-ranks", first).json()["resumed_tokens"] > 0);
    QCOMPARE(difference(index, whole_), "");
  }

  void a_slow_rank_that_lives_is_waited_for() {
    const fs::path index = sandbox_.folder() / "a.index";
    const QStringList scan = scan_to(index) << "--rank-timeout" << "3" << "--max-tokens" << "200";
    const Heartbeat second(index.string() + ".part-1-of-2.alive");
    QProcess first;
    first.start("env", QStringList{"PMI_RANK=0", "PMI_SIZE=2", program()} + scan);
    QTRY_VERIFY_WITH_TIMEOUT(is_file(index.string() + ".part-0-of-2"), 60'000);
    QVERIFY(!first.waitForFinished(5000));
    QCOMPARE(residua_with(scan, {{"PMI_RANK", "1"}, {"PMI_SIZE", "2"}}).status, 0);
    QVERIFY(first.waitForFinished(60'000) && first.exitCode() == 0);
  }

  void ranks_are_off_in_a_shell_for_a_shard_and_on_request() {
    for (const auto& [variable, flags] : std::vector<std::pair<QString, QStringList>>{
             {"SLURM_PTY_PORT", {}}, {"RESIDUA_NO_RANKS", {}}, {"UNUSED", {"--shard", "2/4"}}}) {
      const fs::path index = sandbox_.folder() / "a.index";
      const Variables task{{"SLURM_PROCID", "1"}, {"SLURM_STEP_NUM_TASKS", "4"}, {variable, "1"}};
      QCOMPARE(residua_with(scan_to(index) + flags << "--max-tokens" << "200", task).status, 0);
      QCOMPARE(list_folder(index.parent_path()), std::vector<std::string>{"a.index"});
    }
  }

  void indexes_and_labels_need_no_file_locks() {
    const fs::path index = sandbox_.folder() / "a.index";
    for (const QStringList& command :
         {scan_to(index) << "--max-tokens" << "200",
          QStringList{"labels", index.c_str(), "--neuron", "1.3", "--label", "a"},
          QStringList{"neuron", index.c_str(), "1.3"}}) {
      const Outcome outcome = residua_with(command, without_file_locks());
      QVERIFY2(outcome.status == 0 && !outcome.err.contains("LD_PRELOAD"), qPrintable(outcome.err));
    }
  }

  void mpi_ranks_survive_a_kill_and_resume_in_another_number() {
    if (QStandardPaths::findExecutable("mpirun").isEmpty()) QSKIP("Open MPI is not installed.");
    const fs::path index = sandbox_.folder() / "a.index";
    QProcess ranks;
    start_ranks(ranks, 3, scan_to(index, true));
    QTRY_VERIFY_WITH_TIMEOUT(is_file(index.string() + ".part-1-of-3"), 60'000);
    const int victim = process_of_rank(index, 1);
    QVERIFY(victim > 0 && kill(victim, SIGKILL) == 0);
    QVERIFY(ranks.waitForFinished(60'000) && ranks.exitCode() != 0 && !is_file(index));

    start_ranks(ranks, 2, scan_to(index));
    QVERIFY(ranks.waitForFinished(120'000));
    const Outcome outcome{ranks.exitCode(), ranks.readAllStandardOutput(),
                          ranks.readAllStandardError()};
    QVERIFY2(outcome.status == 0, qPrintable(outcome.err));
    QVERIFY(outcome.json()["resumed_tokens"] > 0);
    QCOMPARE(difference(index, whole_), "");
    QCOMPARE(join(list_folder(index.parent_path()), " "), "a.index");
  }
};

REGISTER_TEST(RanksTest)
#include "ranks_test.moc"
