// Models as training leaves them. The losses are those of the libraries that saved them: see
// make_wrapped_fixtures.py and make_bridge_fixtures.py.

#include <nlohmann/json.hpp>

#include "engine/checkpoint/checkpoint.h"
#include "engine/checkpoint/families/family.h"
#include "engine/checkpoint/locate.h"
#include "engine/core/atomic_file.h"
#include "engine/core/strings.h"
#include "engine/train/series.h"
#include "tests/support/checks.h"
#include "tests/support/fixtures.h"

using namespace residua;
using namespace residua::test;

class WrappedModelsTest : public QObject {
  Q_OBJECT

  Sandbox sandbox_;

  static QString notes_of(const OpenRequest& request) {
    return join(open_checkpoint(request).notes, " ").c_str();
  }

  static double gap_from(const std::string& fixture_name, const OpenRequest& request) {
    const Arrays expected = read_arrays(fixture(fixture_name + "/expected.tensors"));
    return distance(losses_of(*open_model(request), ids_in(expected)),
                    expected.at("token_losses").values);
  }

  // The small GPT-2, with its tensors renamed or joined by others.
  fs::path gpt2_with(const std::function<void(const std::string&, const Array&, Arrays&)>& add) {
    fs::path folder = sandbox_.copy_of("models/gpt2");
    Arrays arrays;
    for (const auto& [name, array] : read_arrays(folder / "model.safetensors"))
      add(name, array, arrays);
    write_arrays(folder / "model.safetensors", arrays);
    return folder;
  }

 private slots:
  void losses_match_data() {
    QTest::addColumn<QString>("name");
    for (const std::string& name : list_folder(fixture("wrapped")))
      if (name != "averaged_copy") QTest::newRow(name.c_str()) << name.c_str();
  }

  void losses_match() {
    QFETCH(const QString, name);
    const std::string folder = "wrapped/" + name.toStdString();
    CHECK_NEAR(static_cast<float>(gap_from(folder, {fixture(folder)})), 0, 1e-4);
  }

  void what_is_left_out_or_assumed_is_said() {
    CHECK_CONTAINS(notes_of({fixture("wrapped/classifier")}),
                   "no part of the language model: score");
    CHECK_CONTAINS(notes_of({fixture("wrapped/lightning")}), "probe (2 tensors)");
    CHECK_CONTAINS(notes_of({fixture("models/gemma3_multimodal")}), "vision_tower");
    CHECK_CONTAINS(notes_of({fixture("wrapped/nanogpt")}), "exact GELU is assumed");
    CHECK_CONTAINS(notes_of({fixture("models/phi3_longrope")}), "The context is 60 positions");
    QCOMPARE(notes_of({fixture("wrapped/bridge_solu")}), "");
    const fs::path bare = sandbox_.copy_of("models/lens_attn_only");
    fs::remove(bare / "config.json");
    const QString assumed = notes_of(
        {bare,
         R"({"positional_embedding_type": "standard", "eps": 1e-5, "use_attn_scale": true, "use_local_attn": false})"});
    CHECK_CONTAINS(assumed, "attention is causal");
    QVERIFY(!assumed.contains("local window"));
  }

  void a_value_head_is_left_out() {
    const fs::path folder = gpt2_with([](const std::string& name, const Array& array, Arrays& all) {
      all["pretrained_model." + name] = array;
      all["v_head.summary.weight"] = {{1, 12}, std::vector<float>(12)};
    });
    QVERIFY(gap_from("models/gpt2", {folder}) < 1e-4);
    CHECK_CONTAINS(notes_of({folder}), "v_head");
  }

  void an_unembedding_outside_the_model_is_not_dropped() {
    const fs::path folder = gpt2_with([](const std::string& name, const Array& array, Arrays& all) {
      all["net." + name] = array;
      if (name.ends_with("wte.weight")) all["readout.weight"] = array;
    });
    CHECK_REFUSED(open_checkpoint({folder}), "'readout.weight' stands outside the model");
  }

  void of_two_models_in_a_file_one_is_asked_for() {
    const fs::path folder = gpt2_with([](const std::string& name, const Array& array, Arrays& all) {
      all["ema." + name] = array;
      all[name] = {array.shape, std::vector<float>(array.values.size(), 0.5F)};
    });
    CHECK_REFUSED(open_checkpoint({folder}), R"("tensor_prefix": "" | "ema.")");
    QVERIFY(gap_from("models/gpt2", {folder, R"({"tensor_prefix": "ema."})"}) < 1e-4);
    QVERIFY(gap_from("models/gpt2", {folder, R"({"tensor_prefix": ""})"}) > 0.1);
  }

  void a_second_set_of_weights_is_named_and_can_be_chosen() {
    const OpenRequest usual{fixture("wrapped/averaged_copy")};
    const OpenRequest copy{usual.model, R"({"tensor_prefix": "model_ema."})"};
    QVERIFY(gap_from("models/gpt2", usual) < 1e-4);
    CHECK_CONTAINS(notes_of(usual), "under 'model_ema' are left out");
    QVERIFY(gap_from("wrapped/averaged_copy", copy) < 1e-4);
    QVERIFY(open_model(usual)->weights_hash != open_model(copy)->weights_hash);
    CHECK_REFUSED(open_checkpoint({usual.model, R"({"tensor_prefix": "ema."})"}),
                  "names begin with 'ema.'");
  }

  void a_bridge_beside_a_config_that_it_cannot_use_says_so() {
    CHECK_REFUSED(open_checkpoint(
                      {fixture("wrapped/bridge_of_mistral"), fixture("models/gemma2/config.json")}),
                  "weights of a TransformerLens 4 bridge");
  }

  void rotary_settings_in_place_come_before_the_config_s_sections() {
    for (
        const auto& [name, in_place, edit] : std::vector<std::array<std::string, 3>>{
            {"mistral", R"({"rope_theta": 50})", R"({"rope_parameters": {"rope_theta": 50}})"},
            {"gpt_neox", R"({"rotary_pct": 1})",
             R"({"rope_parameters": {"rope_theta": 300, "partial_rotary_factor": 1}})"},
            {"gemma3", R"({"rope_theta": 70, "rope_local_base_freq": 9})",
             R"({"rope_parameters": {"full_attention": {"factor": 8, "rope_theta": 70, "rope_type": "linear"}, "sliding_attention": {"rope_theta": 9}}})"}}) {
      const std::string model = "models/" + name;
      const fs::path edited = sandbox_.copy_of(model);
      patch_json(edited / "config.json", edit.c_str());
      QVERIFY(gap_from(model, {edited}) > 1e-3);
      QCOMPARE(gap_from(model, {fixture(model), in_place}), gap_from(model, {edited}));
      QCOMPARE(notes_of({fixture(model), in_place}), "");
    }
    const fs::path folder = sandbox_.copy_of("models/mistral");
    patch_json(folder / "config.json", R"({"rope_theta": 50})");
    CHECK_CONTAINS(notes_of({folder}), "two values of rope_theta");
    patch_json(folder / "config.json", R"({"rope_scaling": {"type": "linear", "factor": 2}})");
    CHECK_CONTAINS(notes_of({folder}),
                   "rope_scaling is used with the rope_theta in rope_parameters");
  }

  void an_adapter_beside_its_weights_is_merged_unless_they_are_named() {
    const fs::path folder = sandbox_.copy_of("models/gpt2");
    for (const char* name : {"adapter_config.json", "adapter_model.safetensors"})
      fs::copy(fixture("wrapped/lora_gpt2") / name, folder);
    QVERIFY(gap_from("wrapped/lora_gpt2", {folder}) < 1e-4);
    CHECK_CONTAINS(notes_of({folder}), "is merged");
    QVERIFY(gap_from("models/gpt2", {folder / "model.safetensors"}) < 1e-4);
    CHECK_CONTAINS(notes_of({folder / "model.safetensors"}),
                   "adapter beside these weights is left out");
    const std::string hash = open_model({folder})->weights_hash;
    QVERIFY(hash != open_model({fixture("models/gpt2")})->weights_hash);
    patch_json(folder / "adapter_config.json", R"({"lora_alpha": 6})");
    QVERIFY(hash != open_model({folder})->weights_hash);
  }

  void an_adapter_that_cannot_be_merged_says_why() {
    const fs::path moved = sandbox_.copy_of("wrapped/lora_gpt2");
    CHECK_REFUSED(open_checkpoint({moved}), "a LoRA adapter, and its base model cannot be opened");
    const auto on = [](const char* base) {
      return to_text(Json{{"base_model_name_or_path", fixture(base)}});
    };
    QVERIFY(gap_from("wrapped/lora_gpt2", {moved, on("models/gpt2")}) < 1e-4);
    CHECK_REFUSED(open_checkpoint({moved, on("models/llama")}), "the base model has no place for");
    for (const char* setting : {R"({"init_lora_weights": "pissa"})",
                                R"({"layer_replication": [[0, 1]]})", R"({"peft_type": "IA3"})"}) {
      const fs::path other = sandbox_.copy_of("wrapped/lora_gpt2");
      patch_json(other / "adapter_config.json", setting);
      CHECK_REFUSED(open_checkpoint({other, on("models/gpt2")}), "merge_and_unload()");
    }
  }

  void a_trainer_s_folder_opens_its_latest_checkpoint() {
    const fs::path folder = sandbox_.folder();
    fs::copy(fixture("models/llama"), folder / "checkpoint-900");
    fs::copy(fixture("models/gpt2"), folder / "checkpoint-1000");
    fs::create_directory(folder / "checkpoint-1100");
    fs::copy(fixture("tokenizers/gpt2.json"), folder / "tokenizer.json");
    write_atomically(folder / "training_args.bin", "settings");
    QVERIFY(gap_from("models/gpt2", {folder}) < 1e-4);
    CHECK_CONTAINS(notes_of({folder}), "the latest, checkpoint-1000,");
    QVERIFY(open_vocabulary({folder}).tokenizer);
    CHECK_REFUSED(train::find_series(folder / "training_args.bin", 2, {}),
                  "it is one file, and a series is a folder");
  }

  void transformers_common_names_are_the_family_s_own() {
    const fs::path folder = sandbox_.copy_of("models/gpt2");
    patch_json(folder / "config.json",
               R"({"n_head": null, "num_attention_heads": 3, "n_embd": null, "hidden_size": 12,
                                           "num_hidden_layers": 2, "max_position_embeddings": 80})");
    QVERIFY(gap_from("models/gpt2", {folder}) < 1e-4);
    CHECK_REFUSED(open_checkpoint({folder, R"({"n_head": 4})"}), "they are one setting");
  }

  void a_toy_model_s_training_settings_are_passed_over() {
    const fs::path folder = sandbox_.copy_of("models/lens_solu_old");
    patch_json(folder / "config.json",
               R"({"neuron_scale": 1.0, "neuron_temp": 1.0, "use_pos_resid": true, "act_fn": "SoLU",
        "betas": [0.9, 0.99], "max_tokens": 1e9, "initializer_scale_embed": 0.1, "control": 1.0, "lr_hidden": 0.002})");
    QVERIFY(gap_from("models/lens_solu_old", {folder}) < 1e-4);
    QCOMPARE(notes_of({folder}), "");
    CHECK_REFUSED(open_checkpoint({folder, R"({"neuron_temp": 2})"}), "'neuron_temp' is 2");
    patch_json(folder / "config.json", R"({"neuron_scale": 0.5})");
    CHECK_REFUSED(open_checkpoint({folder}), "'neuron_scale' is 0.5");
  }

  void a_model_is_known_by_its_own_folder_and_not_the_one_above() {
    const fs::path above = sandbox_.folder() / "runs_old";
    const fs::path snapshot = above / "models--lab--tiny/snapshots/abc";
    fs::create_directories(snapshot);
    fs::copy(fixture("models/gpt2"), snapshot);
    fs::copy(fixture("models/gpt2"), above / "mine");
    for (const char* name : {"mine", "mine/", "mine/.", "mine/model.safetensors"})
      QCOMPARE(locate_model(above / name, true, {}).origin, "mine");
    QCOMPARE(locate_model(snapshot, true, {}).origin, "models--lab--tiny");
  }

  void a_layout_that_is_guessed_from_the_name_is_said() {
    const WeightFiles files = open_weight_files(Location{fixture("models/lens_gelu")}.weights());
    const Shape saved = files.tensors.at("pos_embed.W_pos").shape;
    const Json square{{"act_fn", "solu_ln"}, {"d_model", 8}, {"d_vocab", 8}};
    TensorMap tensors = files.tensors;
    CHECK_CONTAINS(families::modernize_old_solu(tensors, square, "mine").c_str(), "is not one of");
    QCOMPARE(tensors.at("pos_embed.W_pos").shape, saved);
    CHECK_CONTAINS(families::modernize_old_solu(tensors, square, "mine_old").c_str(), "is one of");
    QCOMPARE(tensors.at("pos_embed.W_pos").shape, (Shape{saved[1], saved[0]}));
  }
};

REGISTER_TEST(WrappedModelsTest)
#include "wrapped_models_test.moc"
