#include <fcntl.h>

#include "engine/checkpoint/checkpoint.h"
#include "engine/checkpoint/safetensors.h"
#include "engine/checkpoint/torch/torch_file.h"
#include "engine/compute/device.h"
#include "engine/core/atomic_file.h"
#include "engine/core/digest.h"
#include "engine/core/error.h"
#include "engine/core/random.h"
#include "engine/core/strings.h"
#include "tests/support/checks.h"
#include "tests/support/fixtures.h"

using namespace residua;
using namespace residua::test;
using namespace std::string_literals;

namespace {

std::string safetensors(const std::string& header, std::string_view data = "") {
  const std::uint64_t size = header.size();
  return std::string(reinterpret_cast<const char*>(&size), 8) + header + std::string(data);
}

}  // namespace

class WeightFilesTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;

  void open_bytes(const std::string& bytes) { open_model({sandbox_.file("model.bin", bytes)}); }

 private slots:
  void torch_save_data() {
    QTest::addColumn<QString>("name");
    for (const char* name : {"zip.pth", "legacy.bin", "protocol_5.pt", "views.pt",
                             "legacy_views.pt", "parameters.ckpt", "double.pt", "only_lm_head.pt",
                             "training.pt", "deflated.pth", "pytorch_model.bin.index.json"}) {
      QTest::newRow(name) << name;
    }
  }

  void torch_save() {
    QFETCH(const QString, name);
    const Arrays expected = read_arrays(fixture("torch/expected.tensors"));
    const auto model = open_model({fixture("torch/" + name.toStdString())});
    CHECK_NEAR(losses_of(*model, ids_in(expected)), expected.at("token_losses").values, 1e-5);
    QVERIFY(!fs::exists("pickle_was_run"));
  }

  void what_torch_weights_need_is_named() {
    CHECK_REFUSED(open_model({fixture("torch/sparse.pt")}), "_rebuild_sparse_tensor");
    CHECK_REFUSED(open_model({fixture("torch/code.pt")}), "io.open");
    CHECK_REFUSED(open_model({fixture("torch/int8.pt")}), "quantised");
    CHECK_REFUSED(open_model({fixture("torch/two_models.pt")}), "'student', 'teacher'");
    CHECK_REFUSED(open_model({fixture("torch/list.pt")}), "no named weights");
    QVERIFY(!fs::exists("pickle_was_run"));
  }

  void a_view_may_not_leave_its_storage() {
    // The embedding's shape, (11, 6), becomes (99, 6).
    const std::string bytes = bytes_of(fixture("torch/legacy.bin"));
    CHECK_REFUSED(torch::parse_torch_file(replace_all(bytes, "K\x0BK\x06", "K\x63K\x06"), "test"),
                  "past the end of its storage");
  }

  void foreign_files_are_named() {
    CHECK_REFUSED(open_bytes("version https://git-lfs.github.com/spec/v1\noid sha256:0\n"),
                  "Git LFS pointer");
    CHECK_REFUSED(open_bytes("\n<!DOCTYPE html><title>404</title>"), "HTML page");
    CHECK_REFUSED(open_bytes("GGUF\3\0\0\0{\0\0\0"s), "GGUF");
    CHECK_REFUSED(open_bytes(""), "empty");
    CHECK_REFUSED(open_bytes("a shopping list"),
                  "neither a safetensors file nor a PyTorch checkpoint");
    CHECK_REFUSED(open_model({"/no/such/model"}), "no such file or folder");
    CHECK_REFUSED(open_model({sandbox_.folder()}), "the folder has no weights");
  }

  void truncated_files_are_named() {
    for (const char* name :
         {"models/gpt2/model.safetensors", "torch/zip.pth", "torch/legacy.bin"}) {
      const std::string bytes = bytes_of(fixture(name));
      for (const std::size_t size : {std::size_t{40}, bytes.size() / 2, bytes.size() - 1}) {
        CHECK_REFUSED(open_bytes(bytes.substr(0, size)), "truncated");
      }
    }
  }

  void damage_anywhere_is_an_error_or_harmless() {
    Random random(0);
    int refused = 0;
    for (const char* name : {"torch/training.pt", "torch/legacy_views.pt", "torch/deflated.pth"}) {
      const std::string whole = bytes_of(fixture(name));
      for (int trial = 0; trial < 500; ++trial) {
        std::string bytes = whole;
        bytes[random.below(std::ssize(bytes))] = static_cast<char>(random.below(256));
        try {
          for (const auto& [key, tensor] : torch::parse_torch_file(bytes, name).tensors) {
            if (!tensor.needs.empty() || tensor.size() == 0) continue;
            std::array<char, 16> last{};
            tensor.copy_to(last.data(), tensor.size() - 1, 1);
          }
        } catch (const Error&) {
          ++refused;
        }
      }
    }
    QVERIFY(refused > 100);
  }

  void safetensors_headers_of_every_length() {
    const std::string bytes = bytes_of(fixture("models/gpt2/model.safetensors"));
    const std::size_t end = bytes.find_first_not_of(' ', bytes.find("]}}") + 3);
    const fs::path folder = sandbox_.copy_of("models/gpt2");
    const std::vector<float> expected = losses_of(*open_model({folder}), {1, 2, 3});
    for (std::size_t padding = 1; padding < 8; ++padding) {
      write_atomically(
          folder / "model.safetensors",
          safetensors(bytes.substr(8, end - 8) + std::string(padding, ' '), bytes.substr(end)));
      QCOMPARE(losses_of(*open_model({folder}), {1, 2, 3}), expected);
    }
  }

  void bad_safetensors_headers() {
    const auto entry = [](const char* shape, const char* offsets) {
      return R"({"dtype":"F32","shape":)"s + shape + R"(,"data_offsets":)" + offsets + "}";
    };
    CHECK_REFUSED(open_bytes("\xFF\xFF\xFF\xFF\xFF\xFF\xFF\x7F{}"), "limit of 100 MB");
    CHECK_REFUSED(
        open_bytes(safetensors(R"({"a":)" + entry("[4294967296,4294967296]", "[0,0]") + "}")),
        "no valid shape");
    CHECK_REFUSED(open_bytes(safetensors(R"({"a":)" + entry("[2]", "[0,4]") + "}", "1234")),
                  "does not fit");
    CHECK_REFUSED(
        open_bytes(safetensors(
            R"({"a":)" + entry("[1]", "[0,4]") + R"(,"b":)" + entry("[1]", "[0,4]") + "}", "1234")),
        "overlaps");
  }

  void shards() {
    const fs::path folder = sandbox_.copy_of("torch");
    fs::remove(folder / "pytorch_model-00002-of-00002.bin");
    CHECK_REFUSED(open_model({folder}), "the shard 'pytorch_model-00002-of-00002.bin' is missing");
    for (const std::string& outside : {"../zip.pth"s, fixture("torch/zip.pth").string()}) {
      write_atomically(folder / "pytorch_model.bin.index.json",
                       R"({"weight_map": {"a": )" + ('"' + outside + '"') + "}}");
      CHECK_REFUSED(open_model({folder}), "outside the model's folder");
    }
  }

  void the_hash_follows_the_file() {
    const fs::path file = sandbox_.copy_of("models/gpt2") / "model.safetensors";
    QCOMPARE(open_model({file})->weights_hash, sha256(bytes_of(file)));
    Arrays arrays = read_arrays(file);
    arrays.begin()->second.values[0] += 1;
    write_arrays(file, arrays);
    QCOMPARE(open_model({file})->weights_hash, sha256(bytes_of(file)));
  }

  void a_file_rewritten_meanwhile_harms_nothing() {
    const fs::path file = sandbox_.copy_of("models/gpt2") / "model.safetensors";
    const auto model = open_model({file});
    const std::vector<float> before = losses_of(*model, {1, 2, 3});
    const Checkpoint checkpoint = open_checkpoint({file});
    const Task truncating{.on_progress = [&](const Progress& progress) {
      if (progress.stage == "Loading the weights") File(file, O_WRONLY).truncate();
    }};
    CHECK_REFUSED(load_model(checkpoint, model->backend, truncating),
                  "changed while it was being read");
    QCOMPARE(losses_of(*model, {1, 2, 3}), before);
  }

  void a_model_too_large_for_memory() {
    Checkpoint checkpoint = open_checkpoint({fixture("models/gpt2")});
    checkpoint.resident_bytes = Index{1} << 50;
    CHECK_REFUSED(load_model(checkpoint, open_device(Device::Cpu)), "the model is too large");
  }
};

REGISTER_TEST(WeightFilesTest)
#include "weight_files_test.moc"
