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

  static Outcome with_gpu(const QStringList& arguments, Variables more = {}) {
    more.insert({{"LD_LIBRARY_PATH", QFileInfo(EMULATED_DRIVER).path()},
                 {"RESIDUA_CUDA_MODULE", EMULATED_MODULE},
                 {"CUDA_VISIBLE_DEVICES", "0"}});
    return residua_with(arguments, more);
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
    const QString corpus = sandbox_.file("a.jsonl", id_corpus(12)).c_str();
    const fs::path folder = sandbox_.folder();
    for (const char* device : {"cpu", "cuda"}) {
      const Outcome scan = with_gpu({"scan", fixture("models/llama").c_str(), corpus, "-o",
                                     (folder / device).c_str(), "--device", device});
      QVERIFY2(scan.status == 0, qPrintable(scan.err));
    }
    QCOMPARE(NeuronIndex(folder / "cuda").info().provenance.device, "cuda");
    QCOMPARE(test::difference(folder / "cpu", folder / "cuda"), "");
  }

  void auto_takes_a_gpu_that_works() {
    QCOMPARE(provenance(with_gpu(run_), "device"), "cuda");
    QCOMPARE(provenance(with_gpu(run_), "precision"), "float32");
    QCOMPARE(provenance(with_gpu(run_ + QStringList{"--precision", "bf16"}), "precision"), "bf16");
    QCOMPARE(provenance(with_gpu(run_ + QStringList{"--precision", "bf16", "--device", "cpu"}),
                        "precision"),
             cpu::has_bf16() ? "bf16" : "float32");
    const Outcome lacking = with_gpu(run_ + QStringList{"--precision", "tf32", "--device", "cpu"});
    QCOMPARE(provenance(lacking, "precision"), "float32");
    CHECK_CONTAINS(lacking.err, "no tf32 instructions");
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
    const Outcome automatic = with_gpu(run_, {{variable, value}});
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
    const Outcome outcome = with_gpu(run_, {{"EMULATED_GPU_BYTES", "100000000"}});
    QCOMPARE(provenance(outcome, "device"), "cpu");
    CHECK_CONTAINS(outcome.err, "needs 512 MB on the GPU, and 100 MB is free");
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
    QVERIFY(create("0000000000000000", Precision::Float32, 1) == nullptr);
    QVERIFY(std::unique_ptr<Backend>(create(seam_hash(), Precision::Float32, 1)));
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
    for (const char* path : {CARD_CHECK, EMULATED_MODULE}) {
      CHECK_CONTAINS(libraries(path), "libstdc++");
      QVERIFY2(!libraries(path).contains(QRegularExpression("Qt6|hwy|curl|crypto|zip")),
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
  }
};

REGISTER_WINDOW_TEST(DevicesTest)
#include "devices_test.moc"
