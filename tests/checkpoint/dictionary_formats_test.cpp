// Finding and refusing dictionaries. What they compute is in units/features_test.cpp.

#include <nlohmann/json.hpp>

#include "engine/checkpoint/dictionary/dictionary_files.h"
#include "engine/checkpoint/hub/hub.h"
#include "engine/core/atomic_file.h"
#include "tests/support/checks.h"
#include "tests/support/dictionaries.h"
#include "tests/support/mock_hub.h"

using namespace residua;
using namespace residua::test;

class DictionaryFormatsTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;
  const std::shared_ptr<const Model> lens_ = open_model({fixture("models/lens_gelu")});
  const Architecture gpt2_ = open_model({fixture("models/gpt2")})->architecture;
  const Architecture gemma_ = open_model({fixture("models/gemma2")})->architecture;
  const Architecture& a_ = lens_->architecture;

  static DictionaryFiles opened(const fs::path& path, const Architecture& a) {
    return open_dictionary_files({{path}}, a);
  }

  fs::path changed(const std::string& name, const std::string& settings) {
    fs::path folder = sandbox_.copy_of("dictionaries/" + name);
    patch_json(folder / "cfg.json", settings);
    return folder;
  }

 private slots:
  void settings_that_could_change_the_result_are_refused_by_name_data() {
    QTest::addColumn<QString>("name");
    QTest::addColumn<QString>("settings");
    QTest::addColumn<QString>("words");
    const auto add = [](const char* name, const char* settings, const char* words) {
      QTest::addRow("%s", words) << name << settings << words;
    };
    add("standard", R"({"architecture": "abstopk"})", "architecture 'abstopk'");
    add("standard", R"({"architecture": "matching_pursuit"})", "'matching_pursuit'");
    add("standard", R"({"architecture": "odd_transcoder"})", "'odd_transcoder'");
    add("standard", R"({"whiten": true})", "whiten");
    add("standard", R"({"whiten": true})", "Use a dictionary without this setting");
    add("topk", R"({"k": "many"})", "the file that came with the dictionary");
    add("standard", R"({"normalize_activations": "covariance_whitening"})", "covariance_whitening");
    add("standard", R"({"d_sae": 25})", "d_sae");
    add("standard", R"({"metadata": {"hook_name": "blocks.2.hook_resid_pre"}})",
        "no site 'blocks.2");
    add("standard", R"({"metadata": {"hook_name": "blocks.0.attn.hook_pattern"}})", "one vector");
    add("standard", R"({"metadata": {"hook_name": "blocks.0.mlp.hook_post"}})", "width of 12");
    add("standard", R"({"metadata": {"hook_name": null}})", "--dictionary-site");
    add("standard", R"({"metadata": {"hook_head_index": 0}})", "hook_head_index");
    add("standard", R"({"metadata": {"model_from_pretrained_kwargs": {"odd": 1}}})", "odd");
    add("jumprelu", R"({"architecture": "standard"})", "tensor 'threshold'");
    add("standard", R"({"architecture": "gated"})", "'b_gate' is missing");
    add("topk", R"({"k": 25})", "k is 25");
    add("unfolded_factor", "{}", "--dictionary-scale");
    add("old_standard", R"({"activation_fn_str": "tanh-relu"})", "'tanh-relu'");
    add("old_standard", R"({"normalize_activations": true})", "expected_average_only_in");
    add("transcoder", R"({"metadata": {"hook_name_out": "blocks.1.hook_mlp_out"}})",
        "within one layer");
  }

  void settings_that_could_change_the_result_are_refused_by_name() {
    QFETCH(QString, name);
    QFETCH(QString, settings);
    QFETCH(QString, words);
    CHECK_REFUSED(opened(changed("sae_lens/" + name.toStdString(), settings.toStdString()), a_),
                  words);
  }

  void other_kinds_are_named() {
    for (const auto& [file, words] :
         std::map<std::string, const char*>{{"ae.pt", "dictionary_learning"},
                                            {"layer3.sae.pt", "Qwen-Scope"},
                                            {"W_enc_0.safetensors", "cross-layer"},
                                            {"layer_0.safetensors", "circuit-tracer"},
                                            {"6.pt", "OpenAI"},
                                            {"notes.txt", "no sae_weights.safetensors"}})
      CHECK_REFUSED(opened(sandbox_.file(file, "x").parent_path(), a_), words);
    CHECK_REFUSED(opened(fixture("models/gpt2"), a_), "a model, and not a dictionary");
    CHECK_REFUSED(opened("/no/such/folder", a_), "no such file or folder");
  }

  void sparsify_s_folder_names_its_site() {
    const fs::path top = sandbox_.copy_of("dictionaries/sparsify/topk");
    QCOMPARE(opened(top / "h.1/", gpt2_).first().input.name(), "blocks.1.hook_resid_post");
    patch_json(top / "h.0/cfg.json", R"({"signed": true})");
    CHECK_REFUSED(opened(top / "h.0", gpt2_), "signed");
    fs::rename(top / "h.1", top / "mine");
    CHECK_REFUSED(opened(top / "mine", gpt2_), "names a folder after the module");
    QCOMPARE(open_dictionary_files({{top / "mine"}, "h.1"}, gpt2_).key,
             opened(fixture("dictionaries/sparsify/topk/h.1"), gpt2_).key);
    // Gemma's MLP writes to a norm, and what it writes before that is no site.
    CHECK_REFUSED(opened(fixture("dictionaries/sparsify/transcoder"), gemma_), "no site");
  }

  void the_key_follows_the_weights_and_how_they_are_read() {
    const fs::path folder = fixture("dictionaries/sae_lens/standard");
    const std::string key = opened(folder, a_).key;
    // Labels and indexes are stored under it.
    QCOMPARE(QString::fromStdString(key), "sae-c1516649f9");
    QCOMPARE(opened(sandbox_.copy_of("dictionaries/sae_lens/standard") / "cfg.json", a_).key, key);
    QVERIFY(open_dictionary_files({.sources = {folder}, .centred = true}, a_).key != key);
    QVERIFY(open_dictionary_files({{folder}, "blocks.0.hook_resid_pre"}, a_).key != key);
    QVERIFY(opened(changed("sae_lens/standard", R"({"apply_b_dec_to_input": false})"), a_).key !=
            key);
  }

  void layers_open_together_only_if_they_are_alike() {
    const fs::path top = fixture("dictionaries/sparsify");
    const DictionaryFiles both = opened(top / "topk", gpt2_);
    QCOMPARE(both.summary(),
             "TopK autoencoder with 24 features in each of 2 layers, on hook_resid_post");
    QCOMPARE(open_dictionary_files({{top / "topk/h.1", top / "topk/h.0"}}, gpt2_).key, both.key);
    CHECK_REFUSED(open_dictionary_files({{top / "topk/h.0", top / "topk/h.0"}}, gpt2_),
                  "same layer");
    CHECK_REFUSED(
        open_dictionary_files({{top / "topk/h.0", top / "skip_transcoder/h.1.mlp"}}, gpt2_),
        "another kind of site");
  }

  void damaged_files_are_refused() {
    const std::string inside = "layer_1/width_16k/average_l0_5";
    const fs::path folder = sandbox_.copy_of("dictionaries/gemma-scope-2b-pt-res/" + inside);
    const DictionaryRequest request{{folder}, "blocks.1.hook_resid_post"};
    CHECK_REFUSED(opened(folder, gemma_), "--dictionary-site");
    QCOMPARE(open_dictionary_files(request, gemma_).first().features(), 24);
    std::string bytes = bytes_of(folder / "params.npz");
    write_atomically(folder / "params.npz", bytes.substr(0, bytes.size() / 2));
    CHECK_REFUSED(open_dictionary_files(request, gemma_), "truncated or damaged");
    write_atomically(folder / "params.npz", bytes.replace(bytes.find("(24, 16)"), 8, "(99, 16)"));
    CHECK_REFUSED(open_dictionary_files(request, gemma_), "'W_dec' is truncated or damaged");

    const fs::path own = sandbox_.copy_of("dictionaries/sae_lens/standard");
    Arrays arrays = read_arrays(own / "sae_weights.safetensors");
    arrays["W_dec"].values[3] = NAN;
    write_arrays(own / "sae_weights.safetensors", arrays);
    CHECK_REFUSED(open_dictionary({{own}}, a_)->on(*lens_, 1), "'W_dec' holds NaN");
    arrays["b_enc"] = arrays["b_dec"];
    write_arrays(own / "sae_weights.safetensors", arrays);
    CHECK_REFUSED(opened(own, a_), "'b_enc' does not fit");
  }

  void one_folder_is_fetched_from_the_hub_and_then_found_in_its_cache() {
    const fs::path own = fixture("dictionaries/sparsify/topk/h.1");
    const MockHub hub({.files = {{"h.1/cfg.json", bytes_of(own / "cfg.json")},
                                 {"h.1/sae.safetensors", bytes_of(own / "sae.safetensors")},
                                 {"h.0/sae.safetensors", "another layer"}}});
    QVERIFY_THROWS_EXCEPTION(hub::DownloadNeeded,
                             locate_coders("lab/tiny/h.1", {.may_download = false}));
    QCOMPARE(hub.requests(), 0);
    QCOMPARE(opened("lab/tiny/h.1", gpt2_).key, opened(own, gpt2_).key);
    QCOMPARE(hub.requests({"h.0"}), 0);
    const int made = hub.requests();
    QCOMPARE(opened("https://huggingface.co/lab/tiny/tree/main/h.1", gpt2_).layers.size(), 1);
    QCOMPARE(hub.requests(), made);
    CHECK_REFUSED(opened("lab/tiny", gpt2_), "Name the folder of one layer");
    CHECK_REFUSED(opened("lab/tiny/../../h.1", gpt2_), "no such file or folder");
  }
};

REGISTER_TEST(DictionaryFormatsTest)
#include "dictionary_formats_test.moc"
