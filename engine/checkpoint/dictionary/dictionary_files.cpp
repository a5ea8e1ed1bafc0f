#include "engine/checkpoint/dictionary/dictionary_files.h"

#include <fmt/format.h>

#include "engine/checkpoint/bundled.h"
#include "engine/checkpoint/hub/hub.h"
#include "engine/checkpoint/weights_hash.h"
#include "engine/core/digest.h"
#include "engine/core/strings.h"
#include "engine/core/system.h"

namespace residua {
namespace {

constexpr const char* kReadFormats =
    "Residua reads the folders of SAELens, sparsify, and Gemma Scope 1 and 2";

// Other libraries' formats, by the names of their files.
void refuse_known_format(const std::vector<std::string>& names, const fs::path& source) {
  for (const std::string& name : names) {
    const char* format = name == "ae.pt"             ? "a dictionary from dictionary_learning"
                         : name.ends_with(".sae.pt") ? "a Qwen-Scope dictionary"
                         : name.starts_with("W_enc_") || name.starts_with("params_layer_")
                             ? "a cross-layer transcoder"
                         : name.starts_with("layer_") && name.ends_with(".safetensors")
                             ? "a set of transcoders from circuit-tracer"
                         : name.ends_with(".pt") && names.size() == 1
                             ? "a PyTorch pickle, as OpenAI's autoencoders are"
                         : name == "model.safetensors" || name == "pytorch_model.bin"
                             ? "a model, and not a dictionary"
                             : nullptr;
    if (format != nullptr) throw Error(source, fmt::format("this is {}", format), kReadFormats);
  }
}

// The dictionaries at the least depth that has any.
std::vector<fs::path> coders_under(const fs::path& top) {
  constexpr int kDeepest = 3;
  constexpr std::size_t kMostFolders = 10'000;
  std::vector<fs::path> level{top};
  for (int depth = 0; depth <= kDeepest && level.size() <= kMostFolders; ++depth) {
    std::vector<fs::path> found;
    std::ranges::copy_if(level, std::back_inserter(found), is_coder_folder);
    if (!found.empty()) return found;
    if (depth == 0) refuse_known_format(list_folder(top), top);
    for (const fs::path& folder : std::exchange(level, {})) {
      for (const std::string& name : list_folder(folder)) {
        if (!name.starts_with('.') && is_folder(folder / name)) level.push_back(folder / name);
      }
    }
  }
  throw Error(top,
              "it has no sae_weights.safetensors, sae.safetensors, params.npz or "
              "params.safetensors",
              kReadFormats);
}

fs::path fetch_coder(const std::string& source, const Task& task) {
  const bool is_address = source.starts_with("https://huggingface.co/");
  std::vector<std::string> parts = split_list(source, "/");
  if (is_address) parts.erase(parts.begin(), parts.begin() + 2);
  if (is_address && parts.size() > 3 && (parts[2] == "tree" || parts[2] == "blob")) {
    parts[1] += "@" + parts[3];
    parts.erase(parts.begin() + 2, parts.begin() + 4);
  }
  const auto repo = parts.size() < 2 || source.starts_with('/')
                        ? std::nullopt
                        : hub::parse_repo_id(parts[0] + "/" + parts[1]);
  fs::path inside = repo ? join({parts.begin() + 2, parts.end()}, "/") : "";
  if (!repo || (!inside.empty() && !stays_inside(inside.string()))) {
    throw Error(source.empty() ? "''" : source, "there is no such file or folder",
                "Check the path, or name a folder on the hub, as in org/name/layers.3. The bundled "
                "dictionaries are " +
                    join(bundled_dictionaries(), ", "));
  }
  if (inside.extension() == ".npz" || inside.extension() == ".safetensors" ||
      inside.extension() == ".json")
    inside = inside.parent_path();
  std::vector<std::vector<std::string>> choices{{"sae_weights.safetensors", "cfg.json"},
                                                {"sae.safetensors", "cfg.json"},
                                                {"params.npz"},
                                                {"params.safetensors", "config.json"}};
  for (std::vector<std::string>& names : choices) {
    for (std::string& name : names) name = inside / name;
  }
  if (const auto snapshot = hub::fetch_one_of(*repo, choices, task)) return *snapshot / inside;
  throw Error(source, "the hub has no dictionary in this folder",
              fmt::format("Name the folder of one layer, as in {}/blocks.0.hook_resid_pre. {}",
                          repo->name, kReadFormats));
}

// All that decides its features, besides its weights.
std::string settings_of(const CoderFile& file) {
  return fmt::format(
      "{} {} {} {} {} {} {} {} {} {}", file.input.description(), file.output.description(),
      static_cast<int>(file.input.value_bias), key_of(file.sparsity), file.k, file.subtracts_bias,
      static_cast<int>(file.scaling), file.input_factor, file.rescales, file.skip.has_value());
}

void add_layer(DictionaryFiles& all, CoderFile file, const Architecture& a) {
  const Index layer = file.input.layer(a);
  const auto folder_of = [](const CoderFile& each) { return each.weights.path.parent_path(); };
  const auto clash = [&](const CoderFile& other, const std::string& how) {
    return Error(folder_of(file),
                 fmt::format("it {} {}", how, printable(folder_of(other).string())),
                 "Open one of them. Several open together only if they are alike, and each is for "
                 "another layer");
  };
  if (all.layers.contains(layer)) throw clash(all.layers.at(layer), "is for the same layer as");
  if (!all.layers.empty()) {
    const CoderFile& first = all.first();
    if (first.input.site.kind != file.input.site.kind ||
        first.output.site.kind != file.output.site.kind)
      throw clash(first, "reads another kind of site than");
    if (first.features() != file.features()) throw clash(first, "has another size than");
  }
  all.layers.emplace(layer, std::move(file));
}

}  // namespace

std::vector<std::string> bundled_dictionaries() {
  return list_folder(bundled_folder("dictionaries"));
}

std::vector<fs::path> locate_coders(const std::string& source, const Task& task) {
  const fs::path path = source.starts_with('~') ? expand_path(source) : fs::path(source);
  if (is_folder(path)) return coders_under(path);
  if (is_file(path)) {
    const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
    if (is_coder_folder(folder)) return {folder};
    refuse_known_format({path.filename()}, path);
    throw Error(path, "it is not part of a dictionary's folder", kReadFormats);
  }
  if (std::ranges::count(bundled_dictionaries(), source) > 0)
    return {bundled_folder("dictionaries") / source};
  return {fetch_coder(source, task)};
}

DictionaryFiles open_dictionary_files(const DictionaryRequest& request, const Architecture& a,
                                      const Task& task) {
  expect(request.is_given(), "a dictionary is named");
  DictionaryFiles all{request};
  for (const std::string& source : request.sources) {
    for (const fs::path& folder : locate_coders(source, task)) {
      task.check();
      add_layer(all, read_coder(folder, request, a), a);
    }
  }
  std::string identity;
  for (const auto& [layer, file] : all.layers)
    identity += weights_hash(file.weights, task) + " " + settings_of(file) + "\n";
  all.key = std::string(kFeatureSpacePrefix) + sha256(identity).substr(0, 10);
  return all;
}

std::string DictionaryFiles::name() const {
  const std::vector<std::string> parts = split_list(request.sources.front(), "/");
  return parts.empty() ? request.sources.front() : parts.back();
}

std::string DictionaryFiles::summary() const {
  const CoderFile& one = first();
  std::string sites = one.is_transcoder() ? fmt::format("from {} to {}", one.input.description(),
                                                        one.output.description())
                                          : "on " + one.input.description();
  if (layers.size() > 1) {
    sites = fmt::format("in each of {} layers, {}", layers.size(),
                        replace_all(sites, fmt::format("blocks.{}.", one.input.site.layer), ""));
  }
  return fmt::format("{} with {} {}", one.kind(), counted(one.features(), "feature"), sites);
}

}  // namespace residua
