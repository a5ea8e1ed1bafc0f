
#include "engine/checkpoint/checkpoint.h"
#include "engine/checkpoint/hub/hub_settings.h"
#include "engine/checkpoint/hub/repo_id.h"
#include "engine/core/atomic_file.h"
#include "engine/core/digest.h"
#include "engine/core/error.h"
#include "tests/support/checks.h"
#include "tests/support/command_runner.h"
#include "tests/support/fixtures.h"
#include "tests/support/mock_hub.h"

using namespace residua;
using namespace residua::test;
using namespace std::string_literals;

class HubTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;
  fs::path repo_;
  const std::string weights_ = bytes_of(fixture("models/gpt2/model.safetensors"));
  MockHub::Behaviour tiny_;

  fs::path blob() const { return repo_ / "blobs" / sha256(weights_); }

 private slots:
  void init() {
    const fs::path home = sandbox_.folder();
    qputenv("HF_HOME", home.c_str());
    qunsetenv("HF_TOKEN");
    repo_ = home / "hub/models--lab--tiny";
    tiny_ = {.files = {{"config.json", bytes_of(fixture("models/gpt2/config.json"))},
                       {"tokenizer.json", bytes_of(fixture("tokenizers/gpt2.json"))},
                       {"model.safetensors", weights_}}};
  }

  void a_download_is_laid_out_as_the_library_does_and_is_not_repeated() {
    const MockHub hub(tiny_);
    QCOMPARE(open_model({"lab/tiny"})->weights_hash, sha256(weights_));
    QCOMPARE(bytes_of(repo_ / "refs/main"), std::string(MockHub::kCommit));
    QCOMPARE(fs::read_symlink(repo_ / "snapshots" / MockHub::kCommit / "model.safetensors"),
             fs::path("../../blobs") / sha256(weights_));
    const int requests = hub.requests();
    QVERIFY(open_model({"lab/tiny"})->vocabulary.tokenizer);
    QVERIFY(open_model({"lab/tiny@"s + MockHub::kCommit})->vocabulary.tokenizer);
    QCOMPARE(hub.requests(), requests);
  }

  void a_broken_download_resumes() {
    tiny_.break_at = 5000;
    tiny_.busy_replies = 2;
    const MockHub hub(tiny_);
    open_checkpoint({"lab/tiny"});
    QCOMPARE(hub.requests({"/storage/", "Range: bytes=5000-"}), 1);
    QCOMPARE(bytes_of(blob()), weights_);
  }

  void a_cancelled_download_resumes_even_if_ranges_are_ignored() {
    tiny_.break_at = 3000;
    tiny_.ignores_ranges = true;
    const MockHub hub(tiny_);
    std::stop_source source;
    const Task task{source.get_token(), [&](const Progress& progress) {
                      if (progress.total == std::ssize(weights_) && progress.done == 3000)
                        source.request_stop();
                    }};
    QVERIFY_THROWS_EXCEPTION(Cancelled, open_checkpoint({"lab/tiny"}, task));
    QCOMPARE(fs::file_size(blob().string() + ".incomplete"), 3000U);
    open_checkpoint({"lab/tiny"});
    QCOMPARE(bytes_of(blob()), weights_);
  }

  void a_bad_checksum_keeps_nothing() {
    tiny_.corrupts = true;
    const MockHub hub(tiny_);
    CHECK_REFUSED(open_checkpoint({"lab/tiny"}), "fails its checksum");
    QVERIFY(!fs::exists(blob()) && !fs::exists(blob().string() + ".incomplete"));
  }

  void the_token_goes_to_the_hub_alone() {
    tiny_.token = "made-up";
    const MockHub hub(tiny_);
    CHECK_REFUSED(open_checkpoint({"lab/tiny"}), "gated");
    write_atomically(repo_.parent_path().parent_path() / "token", "made-up\n");
    open_checkpoint({"lab/tiny"});
    QCOMPARE(hub.requests({"/storage/"}), 1);
    QCOMPARE(hub.requests({"/storage/", "made-up"}), 0);
  }

  void an_expired_login_does_not_shut_out_public_models() {
    tiny_.rejects_tokens = true;
    const MockHub hub(tiny_);
    qputenv("HF_TOKEN", "stale");
    open_checkpoint({"lab/tiny"});
    QCOMPARE(hub.requests({"stale"}), 1);
    CHECK_REFUSED(open_checkpoint({"lab/private"}),
                  "rejected your token (HTTP 401: The token has expired)");
    qputenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1");
    CHECK_REFUSED(open_checkpoint({"lab/private"}), "no such model");
    qunsetenv("HF_HUB_DISABLE_IMPLICIT_TOKEN");
    QCOMPARE(hub.requests({"stale"}), 2);
  }

  void a_mirror_may_redirect_and_give_no_lengths() {
    tiny_.is_mirror = tiny_.hides_lengths = true;
    const MockHub hub(tiny_);
    QVERIFY(open_model({"lab/tiny"})->vocabulary.tokenizer);
    QCOMPARE(bytes_of(blob()), weights_);
  }

  void other_cached_files_are_not_taken_for_the_weights() {
    const MockHub hub(tiny_);
    open_vocabulary({"lab/tiny"});
    for (const char* name : {"training_args.bin", "model_init.pth"})
      fs::copy(fixture("models/lens_gelu/model_final.pth"),
               repo_ / "snapshots" / MockHub::kCommit / name);
    qputenv("HF_HUB_OFFLINE", "1");
    CHECK_REFUSED(open_checkpoint({"lab/tiny"}), "not in the cache");
    qunsetenv("HF_HUB_OFFLINE");
    QCOMPARE(open_model({"lab/tiny"})->weights_hash, sha256(weights_));
  }

  void cached_weights_open_while_the_hub_is_down() {
    {
      const MockHub hub(tiny_);
      open_checkpoint({"lab/tiny"});
    }
    fs::remove(repo_ / "snapshots" / MockHub::kCommit / "tokenizer.json");
    tiny_.busy_replies = 100;
    const MockHub hub(tiny_);
    QCOMPARE(open_model({"lab/tiny"})->weights_hash, sha256(weights_));
  }

  void ranks_download_together_with_no_locks() {
    const MockHub hub(tiny_);
    for (const Outcome& rank :
         residua_together(std::vector(4, QStringList{"info", "lab/tiny"}), without_file_locks()))
      QVERIFY2(rank.status == 0, qPrintable(rank.err));
    QCOMPARE(bytes_of(blob()), weights_);
    QCOMPARE(list_folder(repo_ / "blobs").size(), 3U);
  }

  void an_adapter_on_the_hub_is_fetched_once() {
    const fs::path adapter = sandbox_.copy_of("wrapped/lora_gpt2");
    patch_json(adapter / "adapter_config.json",
               "{\"base_model_name_or_path\": \"" + fixture("models/gpt2").string() + "\"}");
    const MockHub hub({.files = {{"adapter_config.json", bytes_of(adapter / "adapter_config.json")},
                                 {"adapter_model.safetensors",
                                  bytes_of(adapter / "adapter_model.safetensors")}}});
    QCOMPARE(open_model({"lab/tiny"})->weights_hash, open_model({adapter})->weights_hash);
    const int requests = hub.requests();
    open_checkpoint({"lab/tiny"});
    QCOMPARE(hub.requests(), requests);
  }

  void a_proxy_is_used() {
    const MockHub hub(tiny_);
    // The mock is its own proxy, and knows a proxied request by its absolute address.
    qputenv("http_proxy", hub.endpoint().c_str());
    qunsetenv("no_proxy");
    qunsetenv("NO_PROXY");
    open_vocabulary({"lab/tiny"});
    qunsetenv("http_proxy");
    QCOMPARE(hub.requests({" http://127.0.0.1"}), hub.requests());
  }

  void failures_name_their_cause() {
    {
      const MockHub hub(tiny_);
      CHECK_REFUSED(open_checkpoint({"lab/other"}), "the hub has no such model");
      CHECK_REFUSED(open_checkpoint({"lab/tiny@step9"}), "no revision 'step9'");
      qputenv("HF_HUB_OFFLINE", "Yes");
      const int requests = hub.requests();
      CHECK_REFUSED(open_checkpoint({"lab/tiny"}), "HF_HUB_OFFLINE is set");
      QCOMPARE(hub.requests(), requests);
    }
    tiny_.busy_replies = 100;
    const MockHub hub(tiny_);
    CHECK_REFUSED(open_checkpoint({"lab/tiny"}), "HTTP 503");
  }

  void weights_are_not_fetched_in_vain() {
    tiny_.files["config.json"] = R"({"model_type": "bert"})";
    const MockHub hub(tiny_);
    CHECK_REFUSED(open_checkpoint({"lab/tiny"}), "encoder");
    QVERIFY(open_vocabulary({"lab/tiny"}).tokenizer);
    QCOMPARE(hub.requests({"safetensors"}), 0);
  }

  void a_toy_model_opens_by_its_alias() {
    // As in TransformerLens, the other keys of these repositories mean nothing.
    const fs::path config = sandbox_.copy_of("models/lens_attn_only") / "config.json";
    patch_json(config, R"({"neuron_scale": 1.0, "attn_warm_start": 3})");
    const MockHub hub({.repo = "NeelNanda/Attn_Only_2L512W_C4_Code",
                       .files = {{"config.json", bytes_of(config)},
                                 {"model_final.pth",
                                  bytes_of(fixture("models/lens_attn_only/model_final.pth"))}}});
    QCOMPARE(open_model({"attn-only-2l"})->architecture.mlp, MlpKind::None);
  }

  void names() {
    const auto resolved = [](const char* name) {
      return hub::parse_repo_id(name).value_or(hub::RepoId{"none"}).text();
    };
    QCOMPARE(resolved("solu-6l"), "NeelNanda/SoLU_6L768W_C4_Code"s);
    QCOMPARE(resolved("solu-2l-pile"), "NeelNanda/SoLU_2L_v10_old"s);
    QCOMPARE(resolved("pythia-70m@step512"), "EleutherAI/pythia-70m@step512"s);
    QCOMPARE(resolved("https://huggingface.co/lab/tiny"), "lab/tiny"s);
    for (const char* bad : {"../x", "a/b/c", "a/b@../..", "a b"}) QCOMPARE(resolved(bad), "none"s);
  }

  void settings_follow_the_library_s_precedence() {
    qputenv("HF_HUB_CACHE", "$HF_HOME/elsewhere");
    qputenv("SSL_CERT_FILE", "/second.pem");
    qputenv("REQUESTS_CA_BUNDLE", "/first.pem");
    const auto settings = hub::HubSettings::from_environment();
    qunsetenv("HF_HUB_CACHE");
    QCOMPARE(settings.cache, repo_.parent_path().parent_path() / "elsewhere");
    QCOMPARE(settings.ca_file, "/first.pem"s);
  }
};

REGISTER_TEST(HubTest)
#include "hub_test.moc"
