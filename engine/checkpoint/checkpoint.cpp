#include "engine/checkpoint/checkpoint.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/checkpoint/adapter.h"
#include "engine/checkpoint/families/rotary.h"
#include "engine/checkpoint/locate.h"
#include "engine/checkpoint/model_tokenizer.h"
#include "engine/checkpoint/untrained.h"
#include "engine/checkpoint/weights_hash.h"
#include "engine/checkpoint/wrappers.h"
#include "engine/core/strings.h"

namespace residua {
namespace {

// Settings of `--config` that say which weights to read, and are no part of the model's config.
constexpr const char* kBaseKey = "base_model_name_or_path";
constexpr const char* kPrefixKey = "tensor_prefix";

bool is_in_place(const OpenRequest& request) { return trimmed(request.config).starts_with('{'); }

Json overlay_of(const OpenRequest& request) {
  return is_in_place(request) ? parse_json(request.config, "--config") : Json::object();
}

std::optional<std::string> chosen_prefix(const OpenRequest& request) {
  const Json overlay = overlay_of(request);
  const JsonReader answers(overlay, "--config");
  return answers.has(kPrefixKey) ? std::optional(answers.text(kPrefixKey)) : std::nullopt;
}

// Where the model is. If an adapter was named, that is where its base model is.
Location locate(const OpenRequest& request, bool with_weights, const Task& task) {
  const std::size_t skipped =
      request.model.starts_with(kUntrainedPrefix) ? kUntrainedPrefix.size() : 0;
  Location named = locate_model(request.model.substr(skipped), with_weights, task);
  const std::string given = JsonReader(overlay_of(request), "--config").text(kBaseKey, "");
  if (!named.adapter || (named.has_weights() && given.empty())) return named;
  const std::string name = given.empty() ? base_model_of(*named.adapter) : given;
  try {
    Location base = locate_model(name, with_weights, task);
    if (with_weights) base.weights_file = base.weights();
    base.adapter = named.adapter;
    base.notes = named.notes;
    return base;
  } catch (const Error& error) {
    throw Error(request.model,
                "this is a LoRA adapter, and its base model cannot be opened. " + error.problem(),
                fmt::format(R"(Say where that is with --config '{{"{}": "FOLDER"}}')", kBaseKey));
  }
}

struct ConfigDocument {
  Json json;  // null if there is none
  std::string source;
  bool whole = false;  // a file's, and not only the user's answers

  JsonReader reader() const {
    static const Json empty = Json::object();
    return JsonReader::of_model(json.is_null() ? empty : json, source);
  }
};

// A config saved inside the weights file comes before the folder's, which may be another run's.
ConfigDocument read_config(const OpenRequest& request, const Location& location,
                           const WeightFiles& files) {
  ConfigDocument config{Json(), files.path.empty() ? location.folder : files.path};
  if (!request.config.empty() && !is_in_place(request)) {
    config = {read_json_object(request.config), request.config};
  } else if (!files.config.empty()) {
    config.json = parse_json(files.config, config.source);
  } else if (const fs::path path = location.folder / "config.json"; is_file(path)) {
    config = {read_json_object(path), path};
  }
  config.whole = !config.json.is_null();
  config.json = text_config_of(config.json);
  if (config.whole)
    families::modernize_toy_config(config.json, config.source, files.tensors, location.origin);
  if (!is_in_place(request)) return config;
  Json overlay = overlay_of(request);
  for (const char* key : {kBaseKey, kPrefixKey}) overlay.erase(key);
  families::modernize_toy_config(overlay, "--config", files.tensors, "");
  if (!config.whole) config.json = Json::object();
  families::lay_rotary_over(config.json, overlay);
  config.json.update(overlay);
  return config;
}

TokenizerSearch tokenizer_search(const OpenRequest& request, const Location& location) {
  TokenizerSearch search{request.tokenizer, {location.folder}};
  if (location.adapter)
    search.folders.insert(search.folders.begin(), location.adapter->parent_path());
  // A Trainer may save the tokenizer once, above its checkpoints.
  if (location.folder.filename().string().starts_with("checkpoint-"))
    search.folders.push_back(location.folder / "..");
  return search;
}

void vet_ignored_settings(const OpenRequest& request, Checkpoint& checkpoint) {
  const std::vector<std::string>& ignored = checkpoint.config.ignored_settings;
  const Json overlay = overlay_of(request);
  for (const std::string& key : ignored) {
    if (overlay.contains(key))
      throw Error("--config", "this model has no setting '" + key + "'", "Check its spelling");
  }
  if (ignored.empty()) return;
  checkpoint.notes.push_back("Settings that Residua does not know, and takes to be bookkeeping: " +
                             printable(join(ignored, ", ")) + ".");
}

// Makes one language model of the files' tensors, and reads its config.
ConfigDocument assemble(const OpenRequest& request, const Location& location,
                        Checkpoint& checkpoint) {
  WeightFiles& files = checkpoint.files;
  TensorMap left_out = unwrap(files.tensors, chosen_prefix(request), files.path);
  ConfigDocument config = read_config(request, location, files);
  if (!config.json.is_null()) {
    if (std::string note =
            families::modernize_old_solu(files.tensors, config.json, location.origin);
        !note.empty())
      checkpoint.notes.push_back(std::move(note));
    families::restore_wrapped_names(files.tensors, config.json, files.path);
  }
  std::optional<Adapter> adapter;
  if (location.adapter) {
    if (const auto size = adapter.emplace(*location.adapter).replace_whole_tensors(files.tensors))
      config.json["vocab_size"] = *size;
  }
  checkpoint.config = read_model_config(config.json, config.source, files.tensors, config.whole);
  vet_ignored_settings(request, checkpoint);
  std::vector<std::string>& notes = checkpoint.notes;
  std::ranges::copy(checkpoint.config.blueprint.notes, std::back_inserter(notes));
  if (adapter) {
    left_out.merge(adapter->merge_into(files.tensors, checkpoint.config.blueprint.has_conv1d));
    std::ranges::copy(adapter->files.files, std::back_inserter(files.files));
    notes.push_back(printable(
        fmt::format("The LoRA adapter {} is merged into the weights of {} ({}).",
                    location.adapter->string(), location.origin, files.path.filename().string())));
  }
  if (std::string note = note_on_left_out(left_out, checkpoint.architecture()); !note.empty())
    notes.push_back(std::move(note));
  return config;
}

Weights import_weights(const Checkpoint& checkpoint, WeightLoader& loader) {
  Importer importer(checkpoint.files.tensors, checkpoint.files.path,
                    checkpoint.config.tensor_prefix, loader);
  Weights weights = checkpoint.config.blueprint.import(importer);
  importer.finish();
  loader.finish();
  return weights;
}

Weights read_weights(const Checkpoint& checkpoint, Backend& backend, const Task& task) {
  WeightLoader loader(backend, checkpoint.room, task);
  return import_weights(checkpoint, loader);
}

}  // namespace

Checkpoint open_checkpoint(const OpenRequest& request, const Task& task) {
  const Location location = locate(request, true, task);
  task.report({"Reading the checkpoint"});
  Checkpoint checkpoint{.name = request.model};
  checkpoint.files = open_weight_files(location.weights(), chosen_prefix(request).value_or(""));
  checkpoint.notes = location.notes;
  if (const std::vector<std::string>& others = checkpoint.files.other_sets; !others.empty()) {
    checkpoint.notes.push_back(printable(fmt::format(
        R"(The file's weights under {} are left out. To open such a set, give --config '{{"{}": "{}."}}'.)",
        quoted_list(others), kPrefixKey, others[0])));
  }
  if (!location.weights_file && is_untrained(checkpoint.files.path))
    checkpoint.notes.emplace_back(
        "The folder's only weights are, by their name, those before training.");
  const ConfigDocument config = assemble(request, location, checkpoint);

  WeightLoader measure;
  import_weights(checkpoint, measure);
  checkpoint.parameters = measure.parameters();
  checkpoint.resident_bytes = measure.bytes();
  checkpoint.room = measure.room();

  ModelTokenizer found =
      open_tokenizer(tokenizer_search(request, location), config.reader(),
                     checkpoint.config.start_token, checkpoint.architecture().d_vocab, task);
  checkpoint.vocabulary = std::move(found.vocabulary);
  checkpoint.tokenizer_path = std::move(found.path);
  std::ranges::move(found.notes, std::back_inserter(checkpoint.notes));
  return checkpoint;
}

Vocabulary open_vocabulary(const OpenRequest& request, const Task& task) {
  const Location location = locate(request, false, task);
  const TokenizerSearch search = tokenizer_search(request, location);
  // A PyTorch file may carry the config that says whether a start token is prepended.
  const bool config_may_be_inside = location.has_weights() &&
                                    !is_file(location.folder / "config.json") &&
                                    request.tokenizer.empty();
  try {
    if (!search.has_own() || config_may_be_inside) return open_checkpoint(request, task).vocabulary;
  } catch (const Error&) {
    if (!search.has_own()) throw;
  }
  const ConfigDocument config = read_config(request, location, {});
  const JsonReader settings = config.reader();
  return open_tokenizer(search, settings, settings.integer("bos_token_id", -1), std::nullopt, task)
      .vocabulary;
}

std::shared_ptr<const Model> load_model(const Checkpoint& checkpoint,
                                        const std::shared_ptr<Backend>& backend, const Task& task) {
  if (const Index free = backend->free_memory(); checkpoint.resident_bytes > free) {
    throw Error(checkpoint.name,
                fmt::format("the model is too large: it needs {} of {}memory, and {} is free",
                            byte_size(checkpoint.resident_bytes),
                            backend->name() == "cuda" ? "GPU " : "", byte_size(free)),
                "Close other models or programs, use another device, or open a smaller or 16-bit "
                "checkpoint");
  }
  auto model = std::make_shared<Model>(Model{.name = checkpoint.name,
                                             .weights_hash = weights_hash(checkpoint.files, task),
                                             .architecture = checkpoint.architecture(),
                                             .vocabulary = checkpoint.vocabulary,
                                             .backend = backend});
  const auto check_files = [&] {
    for (const auto& file : checkpoint.files.files) file->check_unchanged();
  };
  check_files();
  model->weights = read_weights(checkpoint, *backend, task);
  check_files();
  if (checkpoint.name.starts_with(kUntrainedPrefix)) forget_training(*model, task);
  return model;
}

}  // namespace residua
