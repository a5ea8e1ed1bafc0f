#include "engine/checkpoint/checkpoint.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "engine/checkpoint/locate.h"
#include "engine/checkpoint/weights_hash.h"
#include "engine/core/strings.h"
#include "engine/text/tokenizer_files.h"

namespace residua {
namespace {

struct ConfigDocument {
  Json json;  // null if there is none
  std::string source;
  bool whole = false;  // a file's, and not only the user's answers
  Json overlay = Json::object();
};

// A config saved inside the weights file comes before the folder's, which may be another run's.
ConfigDocument read_config(const OpenRequest& request, const Location& location,
                           const WeightFiles& files) {
  const bool in_place = trimmed(request.config).starts_with('{');
  ConfigDocument config{Json(), files.path.empty() ? location.folder : files.path};
  if (!request.config.empty() && !in_place) {
    config = {read_json_object(request.config), request.config};
  } else if (!files.config.empty()) {
    config.json = parse_json(files.config, config.source);
  } else if (const fs::path path = location.folder / "config.json"; is_file(path)) {
    config = {read_json_object(path), path};
  }
  config.whole = !config.json.is_null();
  if (in_place) {
    if (!config.whole) config.json = Json::object();
    config.overlay = parse_json(request.config, "--config");
    config.json.update(config.overlay);
  }
  return config;
}

std::string named_tokenizer(const ConfigDocument& config) {
  return config.json.is_null() ? ""
                               : JsonReader(config.json, config.source).text("tokenizer_name", "");
}

std::optional<fs::path> own_tokenizer(const OpenRequest& request, const Location& location,
                                      const Task& task) {
  return request.tokenizer.empty() ? find_tokenizer(location.folder)
                                   : locate_tokenizer(request.tokenizer, task);
}

// The tokenizer that a TransformerLens config names. The model is still of use without it.
TokenizerFiles fetch_named_tokenizer(const std::string& name, std::vector<std::string>& notes,
                                     const Task& task) {
  try {
    return read_tokenizer(locate_tokenizer(name, task));
  } catch (const Error& error) {
    notes.push_back("The model's tokenizer could not be had. " + error.problem());
    return {};
  }
}

std::optional<TokenId> start_token_of(const TokenizerFiles& files, std::optional<Index> configured,
                                      Index vocabulary) {
  if (files.start_token) return files.start_token;
  // A tokenizer borrowed from another model may have its start token in that model's config.
  if (const fs::path beside = files.path.parent_path() / "config.json";
      configured.value_or(-1) < 0 && files.tokenizer && is_file(beside)) {
    const Json id = read_json_object(beside).value("bos_token_id", Json());
    if (id.is_number_integer()) configured = id.get<Index>();
  }
  if (configured && *configured >= 0 && *configured < vocabulary)
    return static_cast<TokenId>(*configured);
  return std::nullopt;
}

void attach_tokenizer(const TokenizerFiles& files, Checkpoint& checkpoint) {
  const Index size = checkpoint.architecture().d_vocab;
  if (files.tokenizer && files.tokenizer->size() > size) {
    throw Error(files.path,
                fmt::format("the tokenizer has {}, but the model's embedding has only {}",
                            counted(files.tokenizer->size(), "token"), counted(size, "row")),
                "Name the tokenizer that the model was trained with (--tokenizer)");
  }
  checkpoint.tokenizer_path = files.path;
  checkpoint.vocabulary = {size, files.tokenizer,
                           start_token_of(files, checkpoint.config.start_token, size)};
}

Weights import_weights(const Checkpoint& checkpoint, WeightLoader& loader) {
  Importer importer(checkpoint.files.tensors, checkpoint.files.path,
                    checkpoint.config.tensor_prefix, loader);
  Weights weights = checkpoint.config.blueprint.import(importer);
  importer.finish();
  return weights;
}

}  // namespace

Checkpoint open_checkpoint(const OpenRequest& request, const Task& task) {
  const Location location = locate_model(request.model, true, task);
  task.report({"Reading the checkpoint"});
  Checkpoint checkpoint{.name = request.model, .files = open_weight_files(location.weights())};
  const ConfigDocument config = read_config(request, location, checkpoint.files);
  if (!config.json.is_null()) {
    families::modernize_old_solu(checkpoint.files.tensors, config.json, location.origin);
  }
  checkpoint.config =
      read_model_config(config.json, config.source, checkpoint.files.tensors, config.whole);
  for (const std::string& key : checkpoint.config.ignored_settings) {
    if (config.overlay.contains(key))
      throw Error("--config", "this model has no setting '" + key + "'", "Check its spelling");
  }
  if (const auto& ignored = checkpoint.config.ignored_settings; !ignored.empty()) {
    checkpoint.notes.push_back(
        "Settings that Residua does not know, and takes to be bookkeeping: " +
        printable(join(ignored, ", ")) + ".");
  }

  WeightLoader measure;
  import_weights(checkpoint, measure);
  checkpoint.parameters = measure.parameters();
  checkpoint.resident_bytes = measure.bytes();

  TokenizerFiles tokenizer;
  if (const auto path = own_tokenizer(request, location, task)) {
    tokenizer = read_tokenizer(*path);
  } else if (const std::string name = named_tokenizer(config); !name.empty()) {
    tokenizer = fetch_named_tokenizer(name, checkpoint.notes, task);
  } else if (is_file(location.folder / "tokenizer.model")) {
    checkpoint.notes.emplace_back(
        "Its tokenizer.model is a SentencePiece file, which Residua does "
        "not read. transformers can save it as a tokenizer.json.");
  }
  attach_tokenizer(tokenizer, checkpoint);
  return checkpoint;
}

Vocabulary open_vocabulary(const OpenRequest& request, const Task& task) {
  const Location location = locate_model(request.model, false, task);
  const auto path = own_tokenizer(request, location, task);
  if (!path) return open_checkpoint(request, task).vocabulary;
  const TokenizerFiles files = read_tokenizer(*path);
  const ConfigDocument config = read_config(request, location, {});
  std::optional<Index> configured;
  if (!config.json.is_null())
    configured = JsonReader(config.json, config.source).integer("bos_token_id", -1);
  const Index size = files.tokenizer->size();
  return {size, files.tokenizer, start_token_of(files, configured, size)};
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
  WeightLoader loader(*backend, checkpoint.resident_bytes, task);
  model->weights = import_weights(checkpoint, loader);
  check_files();
  return model;
}

}  // namespace residua
