#include "engine/checkpoint/locate.h"

#include <map>

#include "engine/checkpoint/adapter.h"
#include "engine/checkpoint/bundled.h"
#include "engine/checkpoint/hub/hub.h"
#include "engine/checkpoint/weight_files.h"
#include "engine/core/strings.h"
#include "engine/core/system.h"
#include "engine/text/tokenizer_files.h"

namespace residua {
namespace {

std::optional<fs::path> existing_path(const std::string& name) {
  std::error_code ignored;
  const fs::path path = name.starts_with('~') ? expand_path(name) : fs::path(name);
  return fs::exists(path, ignored) ? std::optional(path) : bundled_model(name);
}

hub::RepoId repo_named(const std::string& name) {
  const auto repo = hub::parse_repo_id(name);
  if (repo && !has_weights_extension(name) && !name.ends_with(".json")) return *repo;
  throw Error(name.empty() ? "''" : name, "there is no such file or folder",
              "Check the path, or give a hub id such as gpt2 or EleutherAI/pythia-70m");
}

Location at_file(const fs::path& file) {
  Location location{file.has_parent_path() ? file.parent_path() : "."};
  const std::string name = file.filename();
  // The config, a tokenizer file or one shard stands for the model that it is part of.
  const bool part = name == "config.json" || name == "tokenizer.json" || name == kAdapterConfig ||
                    find_adapter(location.folder) == location.folder / name ||
                    name.find("-of-0") != name.npos;
  if (!part) location.weights_file = file;
  return location;
}

// A Trainer's output folder may hold nothing but its checkpoints.
void enter_latest_checkpoint(Location& location) {
  constexpr std::string_view kStart = "checkpoint-";
  std::map<Index, std::string> by_step;
  for (const std::string& name : list_folder(location.folder)) {
    const Index step =
        name.starts_with(kStart) ? parse_index(name.substr(kStart.size())).value_or(-1) : -1;
    const Location inner{location.folder / name};
    if (step >= 0 && (inner.has_weights() || find_adapter(inner.folder))) by_step[step] = name;
  }
  if (by_step.empty()) return;
  location.folder /= by_step.rbegin()->second;
  location.notes.push_back("The folder has " + counted(std::ssize(by_step), "checkpoint") +
                           ", and the latest, " + by_step.rbegin()->second + ", is opened.");
}

void look_for_adapter(Location& location) {
  location.adapter = find_adapter(location.folder);
  if (!location.adapter || !location.weights_file) return;
  location.adapter.reset();
  location.notes.emplace_back(
      "The LoRA adapter beside these weights is left out. To merge it, open their folder.");
}

}  // namespace

bool Location::has_weights() const try {
  return weights_file || choose_weights(list_folder(folder), folder);
} catch (const Error&) {
  // It has too many, which `weights` reports.
  return true;
}

fs::path Location::weights() const {
  if (weights_file) return *weights_file;
  if (const auto name = choose_weights(list_folder(folder), folder)) return folder / *name;
  throw Error(folder, "the folder has no weights (no .safetensors, .pth, .pt or .bin file)",
              is_file(folder / "tf_model.h5") || is_file(folder / "flax_model.msgpack")
                  ? "Convert its TensorFlow or Flax weights to safetensors"
                  : "Choose the folder that holds the model's weights and its config.json");
}

Location locate_model(const std::string& name, bool with_weights, const Task& task) {
  const auto path = existing_path(name);
  if (!path) {
    const hub::RepoId repo = repo_named(name);
    Location fetched{
        hub::fetch(repo, with_weights ? hub::Want::Model : hub::Want::Text, task), {}, repo.name};
    look_for_adapter(fetched);
    return fetched;
  }
  Location location = is_folder(*path) ? Location{*path} : at_file(*path);
  std::error_code ignored;
  const fs::path real = fs::canonical(location.folder, ignored);
  const bool in_cache = real.parent_path().filename() == "snapshots";
  location.origin = (in_cache ? real.parent_path().parent_path() : real).filename();
  if (const auto snapshot = hub::snapshot_in(location.folder, "main")) location.folder = *snapshot;
  if (!location.has_weights() && !find_adapter(location.folder)) enter_latest_checkpoint(location);
  look_for_adapter(location);
  return location;
}

std::optional<fs::path> find_locally(const std::string& name) {
  if (auto path = existing_path(name)) return path;
  const auto repo = hub::parse_repo_id(name);
  return repo ? hub::cached_snapshot(*repo) : std::nullopt;
}

fs::path locate_tokenizer(const std::string& name, const Task& task) {
  const auto path = existing_path(name);
  if (path && !is_folder(*path)) {
    return path->filename() == "merges.txt" ? path->parent_path() / "vocab.json" : *path;
  }
  if (const auto file =
          find_tokenizer(path ? *path : hub::fetch(repo_named(name), hub::Want::Text, task))) {
    return *file;
  }
  throw Error(name, "it has no tokenizer.json, nor a vocab.json with merges.txt",
              "Save the tokenizer with transformers, which writes a tokenizer.json");
}

}  // namespace residua
