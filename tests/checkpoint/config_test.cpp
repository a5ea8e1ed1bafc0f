#include "engine/checkpoint/checkpoint.h"
#include "engine/checkpoint/missing_settings.h"
#include "tests/support/checks.h"
#include "tests/support/fixtures.h"

using namespace residua;
using namespace residua::test;
using Keys = std::set<std::string>;

namespace {

std::vector<Question> questions_of(const OpenRequest& request) {
  try {
    open_checkpoint(request);
  } catch (const MissingSettings& missing) {
    return missing.questions();
  }
  return {};
}

Keys questions_about(const OpenRequest& request) {
  Keys keys;
  for (const Question& question : questions_of(request)) keys.insert(question.key);
  return keys;
}

}  // namespace

class ConfigTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;

  fs::path without_config(const std::string& name) {
    fs::path folder = sandbox_.copy_of("models/" + name);
    fs::remove(folder / "config.json");
    return folder;
  }

  fs::path with_tensors(const std::string& name, const std::function<void(Arrays&)>& change) {
    fs::path folder = sandbox_.copy_of("models/" + name);
    Arrays arrays = read_arrays(folder / "model.safetensors");
    change(arrays);
    write_arrays(folder / "model.safetensors", arrays);
    return folder;
  }

 private slots:
  void refused_settings_data() {
    QTest::addColumn<QString>("model");
    QTest::addColumn<QString>("settings");
    QTest::addColumn<QString>("words");
    const std::vector<std::array<const char*, 3>> rows{
        {"gpt2", R"({"n_embd": 24})", "has the shape [400, 12], but the config implies [400, 24]"},
        {"gpt2", R"({"n_layer": 3})", "h.2.attn.c_attn.weight' is missing"},
        {"gpt2", R"({"n_layer": 1})", "no place for 'transformer.h.1."},
        {"gpt2", R"({"n_head": 5})", "a divisor of the model's width"},
        {"gpt2", R"({"n_head": "three"})", "n_head"},
        {"gpt2", R"({"n_layer": 1e12})", "n_layer"},
        {"gpt2", R"({"activation_function": "mish"})", "mish"},
        {"gpt2", R"({"add_cross_attention": true})", "add_cross_attention"},
        {"gpt2", R"({"tie_word_embeddings": false})", "'lm_head.weight' is missing"},
        {"gpt2", R"({"model_type": "bert"})", "an encoder model"},
        {"gpt2", R"({"model_type": "t5", "is_encoder_decoder": true})", "an encoder-decoder model"},
        {"gpt2", R"({"model_type": "mamba"})",
         "'mamba' is a model type that Residua does not support"},
        {"llama", R"({"quantization_config": {"bits": 4}})", "a quantised model"},
        {"llama", R"({"rope_parameters": {"rope_type": "dynamic"}})", "dynamic"},
        {"llama", R"({"residual_multiplier": 0.2})", "residual_multiplier"},
        {"llama", R"({"num_key_value_heads": 3})", "num_key_value_heads"},
        {"lens_gelu", R"({"positional_embedding_type": "alibi"})", "alibi"},
        {"lens_gelu", R"({"attention_dir": "bidirectional"})", "causal models only"},
        {"residua_format_1", R"({"residua_format": 2})", "a newer Residua"}};
    for (const auto& [model, settings, words] : rows)
      QTest::newRow(settings) << model << settings << words;
  }

  void refused_settings() {
    QFETCH(const QString, model);
    QFETCH(const QString, settings);
    QFETCH(const QString, words);
    const fs::path folder = sandbox_.copy_of("models/" + model.toStdString());
    patch_json(folder / "config.json", settings.toStdString());
    CHECK_REFUSED(open_model({folder}), words);
  }

  void bookkeeping_is_noted_and_no_more() {
    const fs::path folder = sandbox_.copy_of("models/gpt2");
    patch_json(folder / "config.json", R"({"wandb_project": "a", "lr": 1})");
    const Checkpoint checkpoint = open_checkpoint({folder});
    CHECK_REFUSED(open_checkpoint({folder, R"({"nhead": 2})"}), "no setting 'nhead'");
    QCOMPARE(checkpoint.notes.size(), 1U);
    CHECK_CONTAINS(checkpoint.notes[0].c_str(), "wandb_project");
  }

  void leftover_and_diverged_tensors() {
    const auto add_adapter = [](Arrays& arrays) {
      arrays["model.layers.0.lora_A.weight"] = {{1, 2}, {1, 1}};
    };
    CHECK_REFUSED(open_model({with_tensors("llama", add_adapter)}), "it holds a LoRA adapter");
    const auto add_gate = [](Arrays& arrays) { arrays["model.layers.0.gate"] = {{2}, {1, 1}}; };
    CHECK_REFUSED(open_model({with_tensors("llama", add_gate)}),
                  "no place for 'model.layers.0.gate'");
    for (const float bad : {NAN, INFINITY}) {
      const auto spoil = [&](Arrays& arrays) { arrays.at("lm_head.weight").values.back() = bad; };
      CHECK_REFUSED(open_model({with_tensors("llama", spoil)}),
                    "'lm_head.weight' holds NaN or infinite values");
    }
  }

  void a_borrowed_tokenizer_brings_its_start_token() {
    const fs::path model = sandbox_.copy_of("models/gpt2");
    patch_json(model / "config.json", R"({"bos_token_id": null})");
    QCOMPARE(open_checkpoint({model, "", sandbox_.text_model()}).vocabulary.start_token, 0);
  }

  void without_a_config_only_what_shapes_leave_open_is_asked() {
    QCOMPARE(questions_about({without_config("lens_attn_only")}),
             (Keys{"eps", "positional_embedding_type", "use_attn_scale"}));
    QVERIFY(questions_about({without_config("lens_shortformer")}).contains("normalization_type"));
    QVERIFY(questions_about({without_config("lens_gelu")}).contains("act_fn"));
    QVERIFY(questions_about({without_config("lens_gelu"), R"({"act_fn": "gelu"})"})
                .contains("parallel_attn_mlp"));
    QVERIFY(questions_about({without_config("gpt2")}).contains("n_head"));
    QVERIFY(questions_about({without_config("qwen3")}).contains("rope_theta"));
  }

  void answers_give_the_model_back_data() {
    QTest::addColumn<QString>("answers");
    QTest::newRow("gpt2") << R"({"n_head": 3})";
    QTest::newRow("gpt_neo") << R"({"num_heads": 2, "window_size": 4})";
    QTest::newRow("qwen3") << R"({"num_attention_heads": 4, "max_position_embeddings": 150})";
    QTest::newRow("olmo2")
        << R"({"num_attention_heads": 4, "max_position_embeddings": 150, "rms_norm_eps": 1e-5})";
    QTest::newRow("lens_gelu") << R"({"act_fn": "gelu"})";
    QTest::newRow("lens_solu_old") << "{}";
    QTest::newRow("lens_shortformer")
        << R"({"normalization_type": null, "positional_embedding_type": "shortformer"})";
  }

  void answers_give_the_model_back() {
    QFETCH(const QString, answers);
    const fs::path folder = without_config(QTest::currentDataTag());
    const Arrays expected = read_arrays(folder / "expected.tensors");
    // The other answers are the usual ones.
    QString all = answers.chopped(1);
    for (const Question& question : questions_of({folder, answers.toStdString()})) {
      all += QString(all.size() > 1 ? "," : "") + '"' + question.key.c_str() +
             "\":" + question.usual.c_str();
    }
    CHECK_NEAR(losses_of(*open_model({folder, all.toStdString() + "}"}), ids_in(expected)),
               expected.at("token_losses").values, 1e-4);
  }
};

REGISTER_TEST(ConfigTest)
#include "config_test.moc"
