// The scan command as separate processes: under a real mpirun, and killed.

#include <QProcess>
#include <QStandardPaths>
#include <csignal>

#include <nlohmann/json.hpp>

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
      if (pause == 0)
        CHECK_CONTAINS(residua_with(scan_to(index)).err, "another scan is writing it");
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
    QCOMPARE(std::distance(fs::directory_iterator(index.parent_path()), {}), 1);
  }
};

REGISTER_TEST(RanksTest)
#include "ranks_test.moc"
