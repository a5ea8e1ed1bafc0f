#include "engine/train/dictionary/dictionary_folder.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/checkpoint/safetensors.h"
#include "engine/core/atomic_file.h"
#include "engine/core/digest.h"
#include "engine/core/json_reader.h"
#include "engine/core/mapped_file.h"
#include "engine/core/strings.h"
#include "engine/train/run_files.h"

namespace residua::train {
namespace {

constexpr const char* kRecordFile = "training.json";
constexpr const char* kRecordFormat = "residua-dictionary-run";
constexpr Index kRecordVersion = 1;
constexpr const char* kOptimizerFile = "optimizer.state";

// The model and the text may move: their hashes stand for them.
Json deciding_settings(const DictionaryRecipe& recipe) {
  Json json = to_json(recipe);
  json.erase("description");
  for (const char* key : {"model", "config", "tokenizer"}) json["dictionary"].erase(key);
  json["data"].erase("corpus");
  return json;
}

void write_record(const fs::path& folder, const DictionaryRun& run) {
  Json log = Json::array();
  for (const DictionaryLogEntry& entry : run.log) {
    log.push_back({{"step", entry.step},
                   {"variance_explained", entry.variance_explained},
                   {"l0", entry.l0},
                   {"dead_share", entry.dead_share}});
  }
  const Json record{{"format", kRecordFormat},
                    {"format_version", kRecordVersion},
                    {"residua", version()},
                    {"recipe", to_json(run.recipe)},
                    {"weights_hash", run.weights_hash},
                    {"data_hash", run.data_hash},
                    {"log", log}};
  write_atomically(folder / kRecordFile, to_text(record, 1) + "\n");
}

Json sae_lens_config(const DictionaryRecipe& recipe, const TopKWeights& weights,
                     const Model& model) {
  const bool transcodes = !recipe.output_site.empty();
  const bool joins_heads = recipe.input(model.architecture).site.kind == SiteKind::Z;
  Json config{{"architecture", transcodes ? "topk_transcoder" : "topk"},
              {"d_in", weights.encoder.rows},
              {"d_sae", recipe.features},
              {"k", recipe.k},
              {"dtype", "float32"},
              {"device", "cpu"},
              {"apply_b_dec_to_input", false},
              {"normalize_activations", "none"},
              {"reshape_activations", joins_heads ? "hook_z" : "none"},
              {"rescale_acts_by_decoder_norm", false}};
  // SAELens takes a config with no version for one of its older layout.
  config["metadata"] = {{"sae_lens_version", "6.0.0"},
                        {"trained_with", std::string("Residua ") + version()},
                        {"model_name", recipe.model.model},
                        {"residua_weights_hash", model.weights_hash},
                        {"hook_name", recipe.site},
                        {"context_size", recipe.window},
                        {"prepend_bos", recipe.start_token && model.vocabulary.start_token},
                        {"model_from_pretrained_kwargs", {{"center_writing_weights", false}}}};
  if (!transcodes) return config;
  config["d_out"] = weights.decoder.cols;
  config["metadata"]["hook_name_out"] = recipe.output_site;
  return config;
}

void write_sae_lens(const fs::path& folder, const DictionaryRecipe& recipe,
                    const TopKWeights& weights, const Model& model, Index step) {
  Json config = sae_lens_config(recipe, weights, model);
  if (step < recipe.steps) config["metadata"]["residua_steps_left"] = recipe.steps - step;
  write_atomically(folder / "cfg.json", to_text(config, 2) + "\n");
  const auto tensor = [&](const char* name, const Matrix& x, bool is_matrix) {
    return TensorToWrite{name, is_matrix ? Shape{x.rows, x.cols} : Shape{x.cols},
                         [x] { return x.values(); }, is_matrix && recipe.half_precision};
  };
  write_safetensors(
      folder / "sae_weights.safetensors",
      {tensor("b_enc", weights.encoder_bias, false), tensor("b_dec", weights.decoder_bias, false),
       tensor("W_enc", weights.encoder, true), tensor("W_dec", weights.decoder, true)},
      {{"format", "pt"}});
}

}  // namespace

bool is_dictionary_run(const fs::path& folder) { return is_file(folder / kRecordFile); }

DictionaryRun read_dictionary_run(const fs::path& folder) {
  if (!is_dictionary_run(folder)) {
    throw Error(folder, "it has no training.json, so Residua did not train it",
                "Name a folder that train-dictionary wrote");
  }
  const Json record = read_json_object(folder / kRecordFile);
  const JsonReader fields = JsonReader::of_saved(record, folder / kRecordFile);
  fields.require_format(kRecordFormat, kRecordVersion);
  DictionaryRun run;
  run.recipe =
      dictionary_recipe_from(fields.section_or_empty("recipe").json(), folder / kRecordFile);
  run.weights_hash = fields.text("weights_hash");
  run.data_hash = fields.text("data_hash");
  for (const JsonReader& entry : fields.sections("log")) {
    run.log.push_back(
        {{entry.number("variance_explained"), entry.number("l0"), entry.number("dead_share")},
         entry.integer_in("step", 1, DictionaryRecipe::kMostSteps)});
  }
  return run;
}

void DictionaryFolder::check(const fs::path& path, const DictionaryRecipe& recipe) {
  if (!is_dictionary_run(path)) return require_empty_folder(path, "a dictionary's training");
  const DictionaryRun begun = read_dictionary_run(path);
  if (begun.log.empty()) return;
  // Other defaults follow from the steps, so those are named first.
  const Json changes = Json::diff(deciding_settings(begun.recipe), deciding_settings(recipe));
  if (changes.empty()) return;
  const std::string setting = begun.recipe.steps != recipe.steps
                                  ? "/training/steps"
                                  : changes[0]["path"].get<std::string>();
  throw Error(path,
              fmt::format("it holds a run of another recipe ({} differs)",
                          replace_all(setting.substr(1), "/", ".")),
              "Choose another folder, or delete this one");
}

DictionaryFolder::DictionaryFolder(fs::path path, const DictionaryRun& run)
    : path_(std::move(path)) {
  check(path_, run.recipe);
  hold_folder(path_, hold_);
  const DictionaryRun begun =
      is_dictionary_run(path_) ? read_dictionary_run(path_) : DictionaryRun{};
  if (begun.log.empty()) {
    write_record(path_, run);
  } else if (begun.weights_hash != run.weights_hash) {
    throw Error(path_, "its run began on other weights",
                "Give it the same model, or choose another folder");
  } else if (begun.data_hash != run.data_hash) {
    throw Error(path_, "its run began on other text, or with another tokenizer",
                "Give it the same corpus, or choose another folder");
  }
}

Index DictionaryFolder::resume(const TopKTrainer& trainer, DictionaryRun& run) const {
  const fs::path path = path_ / kOptimizerFile;
  const DictionaryRun begun = read_dictionary_run(path_);
  if (begun.log.empty()) return 0;
  if (!is_file(path)) {
    if (begun.steps_done() < run.recipe.steps)
      throw Error(path, "it is missing, so the run cannot be resumed", "Train into a new folder");
    run.log = begun.log;
    return run.recipe.steps;
  }
  const MappedFile file(path);
  const TensorMap tensors = parse_safetensors(file.bytes(), path);
  const auto damaged = [&] {
    return Error(path, "it is damaged", "Use another copy, or train into a new folder");
  };
  Digest digest(Digest::Kind::Sha256);
  const auto stored = [&](const std::string& name, Index size) {
    const auto found = tensors.find(name);
    if (found == tensors.end() || found->second.shape != Shape{size} ||
        found->second.dtype != "F32")
      throw damaged();
    std::vector<float> values(size);
    found->second.copy_to(reinterpret_cast<char*>(values.data()), 0, size);
    return values;
  };
  const Index step = std::lround(digested(digest, stored("step", 1))[0]);
  for (const auto& [name, tensor] : trainer.state()) {
    const std::vector<float> values = digested(digest, stored(name, tensor.rows * tensor.cols));
    trainer.backend().copy_in(values.data(), tensor.data, std::ssize(values) * 4);
  }
  if (stored("sha256", 64) != as_tensor(digest) || step > run.recipe.steps) throw damaged();
  run.log = begun.log;
  std::erase_if(run.log, [&](const DictionaryLogEntry& entry) { return entry.step > step; });
  return step;
}

// The state goes last: if it is older than the rest, the steps since are taken again.
void DictionaryFolder::save(const TopKTrainer& trainer, const DictionaryRun& run, Index step,
                            const Model& model) const {
  write_sae_lens(path_, run.recipe, trainer.weights(), model, step);
  write_record(path_, run);
  Digest digest(Digest::Kind::Sha256);
  std::vector<TensorToWrite> tensors{
      {"step", {1}, [&] { return digested(digest, {static_cast<float>(step)}); }}};
  for (const auto& [name, tensor] : trainer.state()) {
    tensors.push_back({name, {tensor.rows * tensor.cols}, [&, own = tensor] {
                         return digested(digest, trainer.backend().download(own));
                       }});
  }
  tensors.push_back({"sha256", {64}, [&] { return as_tensor(digest); }});
  write_safetensors(path_ / kOptimizerFile, tensors, {{"format_version", "1"}});
}

}  // namespace residua::train
