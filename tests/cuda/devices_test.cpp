// The real program and window, finding a driver and loading a module: the emulated ones.

#include <QApplication>
#include <QMenu>
#include <QProcess>
#include <QPushButton>
#include <QRegularExpression>

#include <dlfcn.h>
#include <nlohmann/json.hpp>

#include "engine/compute/cpu/multiply.h"
#include "engine/compute/cuda/module.h"
#include "engine/compute/source_hashes.h"
#include "engine/core/json.h"
#include "tests/support/checks.h"
#include "tests/support/command_runner.h"
#include "tests/support/scans.h"
#include "tests/support/window_driver.h"
#include "tests/support/windowed.h"

using namespace residua;
using namespace residua::test;

namespace {

// The largest difference between the numbers of two results, which must otherwise be equal.
double difference(const Json& a, const Json& b) {
  const Json left = a.flatten();
  const Json right = b.flatten();
  double largest = left.size() == right.size() ? 0 : INFINITY;
  for (const auto& entry : left.items()) {
    const Json other = right.value(entry.key(), Json());
    if (entry.key() == "/provenance/device" || entry.value() == other) continue;
    largest =
        std::max<double>(largest, other.is_number_float()
                                      ? std::abs(entry.value().get<double>() - other.get<double>())
                                      : INFINITY);
  }
  return largest;
}

}  // namespace

class DevicesTest : public QObject {
  Q_OBJECT

  Sandbox& sandbox_;
  const QString model_ = sandbox_.text_model().c_str();
  const QStringList run_{"run", model_, "--text", "the cat", "--json"};
  // It is too large to count as tiny, and has no layers for the emulator to labour through.
  const QStringList run_large_{"run", sandbox_.zero_gpt2(0).c_str(), "--ids", "1", "--json"};

  static Variables with_emulator(Variables more) {
    more.insert({{"LD_LIBRARY_PATH", QFileInfo(EMULATED_DRIVER).path()},
                 {"RESIDUA_CUDA_MODULE", EMULATED_MODULE},
                 {"CUDA_VISIBLE_DEVICES", "0"}});
    return more;
  }

  static Outcome with_gpu(const QStringList& arguments, const Variables& more = {}) {
    return residua_with(arguments, with_emulator(more));
  }

  QStringList scan_of(const QString& model) const {
    return {"scan",
            model,
            sandbox_.file("a.txt", "the cat").c_str(),
            "-o",
            (sandbox_.folder() / "a.index").c_str(),
            "--json"};
  }

  static QString provenance(const Outcome& outcome, const char* key) {
    return outcome.status == 0 ? outcome.json().at("provenance").at(key).get<std::string>().c_str()
                               : outcome.err;
  }

 public:
  explicit DevicesTest(Sandbox& sandbox) : sandbox_(sandbox) {}

 private slots:
  void every_command_gives_on_the_gpu_what_it_gives_on_the_cpu() {
    for (const QStringList& command :
         {QStringList{"info"},
          {"tokenize", "--text", "a b"},
          {"run", "--text", "the cat"},
          {"heads", "--runs", "2"},
          {"attention", "--text", "the cat", "--head", "1.1", "--value-weighted"},
          {"attention", "--text", "the cat", "--output-weighted"},
          {"eigen", "--circuit", "ov"},
          {"composition"},
          {"skip-trigrams", "--head", "1.0", "--source", "x"},
          {"largest-entries", "--head", "0.1"},
          {"token-table", "--head", "1.1", "--text", "the cat"},
          {"bigrams", "--token", "x"},
          {"positions", "--head", "0.0"},
          {"singular", "--head", "0.2"},
          {"virtual-weights", "--from", "mlp0", "--to", "1.0.k"},
          {"attribute", "--text", "the cat", "--head", "1.1", "--intervene", "cut:0.1:1.1.v"},
          {"score-paths", "--text", "the cat", "--head", "1.1", "--intervene", "mean:mlp0.1"},
          {"logit-lens", "--text", "the cat"},
          {"virtual-heads", "--text", "the cat"},
          {"edge", "--text", "the cat", "--from", "0.0", "--to", "1.0.k"},
          {"terms", "--text", "the cat"},
          // Effects are shares of the two prompts' difference, so it must not be tiny.
          {"patch", "--by-id", "--clean", "1 2 3", "--corrupt", "9 4 8", "--answer", "5",
           "--versus", "6"},
          {"clean-up"}}) {
      const Outcome gpu = with_gpu(command + QStringList{model_, "--json", "--device", "cuda"});
      QVERIFY2(gpu.status == 0, qPrintable(gpu.err));
      QVERIFY2(
          difference(gpu.json(),
                     with_gpu(command + QStringList{model_, "--json", "--device", "cpu"}).json()) <
              1e-4,
          qPrintable(command[0]));
    }
  }

  void a_scan_on_the_gpu_makes_the_same_index() {
    const QString corpus = sandbox_.file("a.jsonl", id_corpus(30)).c_str();
    const fs::path folder = sandbox_.folder();
    for (const char* device : {"cpu", "cuda"}) {
      const Outcome scan =
          with_gpu({"scan", fixture("models/llama").c_str(), corpus, "-o",
                    (folder / device).c_str(), "--device", device, "--batch-tokens", "100"});
      QVERIFY2(scan.status == 0, qPrintable(scan.err));
    }
    QCOMPARE(NeuronIndex(folder / "cuda").info().provenance.device, "cuda");
    QCOMPARE(test::difference(folder / "cpu", folder / "cuda"), "");
  }

  void auto_takes_a_gpu_that_works() {
    const Outcome large = with_gpu(run_large_);
    QCOMPARE(provenance(large, "device"), "cuda");
    QCOMPARE(provenance(large, "precision"), "float32");
    QCOMPARE(provenance(with_gpu(run_ + QStringList{"--precision", "bf16"}), "precision"), "bf16");
    QCOMPARE(provenance(with_gpu(run_ + QStringList{"--precision", "bf16", "--device", "cpu"}),
                        "precision"),
             cpu::has_bf16() ? "bf16" : "float32");
    const Outcome lacking = with_gpu(run_ + QStringList{"--precision", "tf32", "--device", "cpu"});
    QCOMPARE(provenance(lacking, "precision"), "float32");
    CHECK_CONTAINS(lacking.err, "no tf32 instructions");
  }

  void auto_leaves_a_tiny_model_on_the_cpu_unless_the_job_is_long() {
    // It does not so much as open the module.
    const Outcome tiny = with_gpu(run_, {{"RESIDUA_CUDA_MODULE", "/no/such/module.so"}});
    QCOMPARE(provenance(tiny, "device"), "cpu");
    QCOMPARE(tiny.err, "");
    QCOMPARE(provenance(with_gpu(scan_of(model_)), "device"), "cuda");
  }

  void a_passed_self_test_is_remembered_for_its_card_and_module() {
    const QStringList command = run_ + QStringList{"--device", "cuda"};
    const Variables card{{"EMULATED_GPU_UUID", "mine"}};
    Variables broken = card;
    broken["EMULATED_GPU_IS_BROKEN"] = "1";
    // A failure is not.
    for (int time = 0; time < 2; ++time)
      CHECK_CONTAINS(with_gpu(command, broken).err, "failed its self-test");
    QCOMPARE(with_gpu(command, card).status, 0);
    QCOMPARE(with_gpu(command, broken).status, 0);
    QCOMPARE(with_gpu({"doctor"}, broken).status, 1);
    for (const auto& [variable, file] : {std::pair("RESIDUA_CUDA_MODULE", EMULATED_MODULE),
                                         {"LD_LIBRARY_PATH", EMULATED_DRIVER}}) {
      const bool is_module = file == std::string(EMULATED_MODULE);
      const fs::path copy = sandbox_.folder() / (is_module ? "module.so" : "libcuda.so.1");
      fs::copy_file(file, copy);
      Variables changed = broken;
      changed[variable] = (is_module ? copy : copy.parent_path()).c_str();
      CHECK_CONTAINS(with_gpu(command, changed).err, "failed its self-test");
    }
  }

  void ranks_take_the_cards_in_turn_and_count_on_only_their_share() {
    const auto rank = [](const char* number, const char* ranks) {
      return Variables{{"CUDA_VISIBLE_DEVICES", "0,1"},
                       {"SLURM_PROCID", number},
                       {"SLURM_LOCALID", number},
                       {"SLURM_STEP_NUM_TASKS", ranks},
                       {"SLURM_STEP_TASKS_PER_NODE", ranks},
                       {"EMULATED_GPU_IS_BROKEN", "1"}};
    };
    // The failed self-test names the card that was opened.
    CHECK_CONTAINS(with_gpu(scan_of(model_), rank("3", "4")).err, "(Emulated GPU 1, float32)");
    CHECK_CONTAINS(with_gpu(scan_of(model_), rank("2", "4")).err, "(Emulated GPU, float32)");
    Variables crowded = rank("1", "20000");
    crowded.erase("EMULATED_GPU_IS_BROKEN");
    CHECK_CONTAINS(with_gpu(scan_of(model_), crowded).err, "on the GPU, and 1.2 MB is free");
  }

  void a_16_bit_checkpoint_is_told_its_own_precision() {
    const QStringList command{
        "run", sandbox_.zero_gpt2(0, "BF16").c_str(), "--ids", "1 2", "--device", "cuda"};
    CHECK_CONTAINS(with_gpu(command).err,
                   "stored in BF16. In float32, every pass widens its weights and moves 386 MB of "
                   "them instead of 77 MB");
    QVERIFY(!with_gpu(command + QStringList{"--precision", "bf16"}).err.contains("widens"));
  }

  void check_card_times_every_job() {
    QProcess check;
    QProcessEnvironment variables = QProcessEnvironment::systemEnvironment();
    for (const auto& [name, value] : with_emulator({})) variables.insert(name, value);
    check.setProcessEnvironment(variables);
    check.start(CARD_CHECK, {"time", "small"});
    QVERIFY(check.waitForFinished(300'000));
    QVERIFY2(check.exitCode() == 0, check.readAllStandardError());
    std::set<std::string> jobs;
    for (const QByteArray& line : check.readAllStandardOutput().trimmed().split('\n'))
      jobs.insert(parse_json(line.toStdString(), "card_check").at("job"));
    QCOMPARE(jobs, (std::set<std::string>{"batch", "large", "patching", "patterns", "scan",
                                          "threads", "training"}));
  }

  void an_unusable_gpu_data() {
    QTest::addColumn<QString>("variable");
    QTest::addColumn<QString>("value");
    QTest::newRow("finds no GPU") << "CUDA_VISIBLE_DEVICES" << "";
    QTest::newRow("has no CUDA backend") << "RESIDUA_CUDA_MODULE" << "/no/such/module.so";
    QTest::newRow("cannot be loaded") << "RESIDUA_CUDA_MODULE" << model_ + "/config.json";
    QTest::newRow("another version") << "RESIDUA_CUDA_MODULE" << EMULATED_DRIVER;
    QTest::newRow("product, size 33") << "EMULATED_GPU_IS_BROKEN" << "1";
    QTest::newRow("has no room") << "EMULATED_GPU_BYTES" << "1000";
#ifdef REAL_MODULE
    // nvcc's own build loads, cuBLAS and all, and finds the stand-in driver wanting.
    QTest::newRow("The GPU failed while starting") << "RESIDUA_CUDA_MODULE" << REAL_MODULE;
#endif
  }

  void an_unusable_gpu() {
    QFETCH(const QString, variable);
    QFETCH(const QString, value);
    const Outcome automatic = with_gpu(run_large_, {{variable, value}});
    QCOMPARE(provenance(automatic, "device"), "cpu");
    CHECK_CONTAINS(automatic.err, QTest::currentDataTag());
    for (const QStringList& command : {run_, {"info", model_}, {"doctor"}}) {
      const Outcome named =
          with_gpu(command + QStringList{"--device", "cuda"}, {{variable, value}});
      QCOMPARE(named.status, 1);
      CHECK_CONTAINS(named.err, QTest::currentDataTag());
    }
  }

  void auto_leaves_a_model_that_does_not_fit() {
    const Variables small{{"EMULATED_GPU_BYTES", "100000000"}};
    const Outcome outcome = with_gpu(run_large_, small);
    QCOMPARE(provenance(outcome, "device"), "cpu");
    CHECK_CONTAINS(outcome.err, "on the GPU, and 66 MB is free");
    // The room that is asked for follows the job.
    QCOMPARE(provenance(with_gpu(scan_of(model_), small), "device"), "cuda");
    QCOMPARE(
        provenance(with_gpu(scan_of(model_) << "--batch-tokens" << "1000000", small), "device"),
        "cpu");
  }

  void doctor() {
    const Json report = with_gpu({"doctor", "--json"}).json();
    QCOMPARE(report.at("cards").at(0).at("capability").get<std::string>(), "9.0");
    QCOMPARE(report.at("devices").at(1).at("state").get<std::string>(), "passed");
    QCOMPARE(with_gpu({"doctor"}, {{"CUDA_VISIBLE_DEVICES", ""}}).status, 0);
    QCOMPARE(with_gpu({"doctor"}, {{"EMULATED_GPU_IS_BROKEN", "1"}}).status, 1);
  }

  void a_module_of_another_seam_is_refused() {
    const auto create = reinterpret_cast<decltype(&residua_cuda_backend_v1)>(
        dlsym(dlopen(EMULATED_MODULE, RTLD_NOW), "residua_cuda_backend_v1"));
    QVERIFY(create("0000000000000000", Precision::Float32, 1, 0) == nullptr);
    QVERIFY(std::unique_ptr<Backend>(create(seam_hash(), Precision::Float32, 1, 0)));
  }

  void each_program_needs_only_its_own_libraries() {
    const auto libraries = [](const QString& path) {
      QProcess ldd;
      ldd.start("ldd", {path});
      ldd.waitForFinished();
      return QString(ldd.readAllStandardOutput());
    };
    CHECK_CONTAINS(libraries(program()), "libhwy");
    QVERIFY(!libraries(program()).contains(QRegularExpression("libcu(da|blas)")));
    for (const auto& [path, unwanted] : {std::pair(CARD_CHECK, "Qt6|curl|icu|zip"),
                                         {EMULATED_MODULE, "Qt6|hwy|curl|crypto|zip"}}) {
      CHECK_CONTAINS(libraries(path), "libstdc++");
      QVERIFY2(!libraries(path).contains(QRegularExpression(unwanted)),
               qPrintable(libraries(path)));
    }
  }

  void the_window_shows_and_switches_the_device() {
    // Once it is loaded, the driver is found by its name.
    QVERIFY(dlopen(EMULATED_DRIVER, RTLD_NOW) != nullptr);
    qputenv("CUDA_VISIBLE_DEVICES", "0");
    WindowDriver user;
    user.open(model_.toStdString());
    user.type("Prompt", "the cat");
    auto& device = user.find<QPushButton>("Device");
    const auto choose = [&](const QString& entry) {
      emit device.menu()->aboutToShow();
      for (QAction* action : device.menu()->actions()) {
        if (action->text().startsWith(entry)) action->trigger();
      }
      user.settle();
    };
    const std::vector<float> on_cpu = user.bench.prompt.run()->token_losses;

    qputenv("RESIDUA_CUDA_MODULE", "/no/such/module.so");
    choose("GPU, float32");
    CHECK_CONTAINS(user.shown_text(), "has no CUDA backend");
    CHECK_CONTAINS(device.text(), "CPU");

    qputenv("RESIDUA_CUDA_MODULE", EMULATED_MODULE);
    user.press("Try again");
    QCOMPARE(device.text(), "Emulated GPU, float32");
    CHECK_NEAR(user.bench.prompt.run()->token_losses, on_cpu, 1e-4);
    choose("GPU, TF32");
    CHECK_CONTAINS(user.view("All heads").figure()->caption().command,
                   "--device cuda --precision tf32");
    QCOMPARE(user.bench.models.all().size(), 1U);

    choose("GPU, float32");
    user.open(sandbox_.zero_gpt2(0, "F16"));
    CHECK_CONTAINS(user.shown_text(), "stored in FP16. In float32, every pass widens its weights");
    user.press("Use FP16");
    QCOMPARE(device.text(), "Emulated GPU, fp16");
    QVERIFY(!user.shown_text().contains("widens"));
  }
};

REGISTER_WINDOW_TEST(DevicesTest)
#include "devices_test.moc"
