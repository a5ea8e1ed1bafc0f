#include "engine/train/run_folder.h"

#include <cstring>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/checkpoint/safetensors.h"
#include "engine/core/atomic_file.h"
#include "engine/core/digest.h"
#include "engine/core/json_reader.h"
#include "engine/core/mapped_file.h"
#include "engine/core/provenance.h"
#include "engine/core/strings.h"
#include "engine/train/run_files.h"

namespace residua::train {
namespace {

constexpr Index kRunFormat = 1;
constexpr const char* kRunFile = "run.json";
// Not .safetensors, or it would be taken for the model.
constexpr const char* kStateFile = "optimizer.state";

// Files of the first version have no checksum.
constexpr const char* kStateVersion = "2";
constexpr const char* kChecksumTensor = "sha256";

// Whether anything in a run's folder, or in those of a comparison's arms, cost a step of training.
bool has_trained(const fs::path& folder) try {
  if (is_file(folder / "model.safetensors") || is_file(folder / "log.jsonl")) {
    const MappedFile state(folder / kStateFile);
    const TensorMap tensors = parse_safetensors(state.bytes(), state.path());
    const auto counters = tensors.find("counters");
    if (counters == tensors.end() || counters->second.size() != 4 ||
        counters->second.width() != 4 ||
        std::any_of(counters->second.data, counters->second.data + 8, std::identity()) ||
        list_folder(folder / "checkpoints").size() > 1)
      return true;
  }
  return std::ranges::any_of(list_folder(folder), [&](const std::string& name) {
    return RunFolder::is_run(folder / name) && has_trained(folder / name);
  });
} catch (const Error&) {
  return true;
}

// The text may move: its hash stands for it.
Json settings_that_matter(const Recipe& recipe) {
  Json json = to_json(recipe);
  json.erase("description");
  for (const char* key : {"corpus", "tokenizer"}) json["data"].erase(key);
  json["training"]["decay_steps"] = recipe.training.end_of_decay();
  json["training"].erase("steps");
  return json;
}

}  // namespace

bool RunFolder::is_run(const fs::path& path) { return is_file(path / kRunFile); }

Recipe RunFolder::recipe_of(const fs::path& path) {
  const Json run = read_json_object(path / kRunFile);
  const JsonReader settings = JsonReader::of_saved(run, path / kRunFile);
  if (const Index format = settings.integer("format_version"); format != kRunFormat) {
    throw Error(path,
                fmt::format("it is a run of format {}, and this Residua reads format {}", format,
                            kRunFormat),
                "Use a newer Residua");
  }
  if (!settings.at("recipe").is_object()) throw settings.invalid("recipe", "an object");
  return recipe_from(settings.at("recipe"), path / kRunFile);
}

std::string RunFolder::extend(const fs::path& path, Recipe& recipe) {
  if (!is_run(path) || !has_trained(path)) return {};
  const Schedule begun = recipe_of(path).training;
  Schedule& longer = recipe.training;
  if (longer.steps <= begun.end_of_decay() || longer.steps < begun.steps) return {};
  const double rate = begun.rate_at(begun.steps);
  if (rate == 0 && longer.steps > begun.steps) {
    throw Error(path, "its learning rate ends at zero, so more steps would change nothing",
                "Train the longer run into a new folder");
  }
  longer.decay_steps = begun.end_of_decay();
  for (const auto kept : {&Schedule::warmup_steps, &Schedule::growth_steps, &Schedule::log_every,
                          &Schedule::checkpoint_every})
    longer.*kept = begun.*kept;
  return fmt::format(
      "The run keeps its own warm-up and intervals, and goes on past step {} at its final learning "
      "rate, {:g}.",
      grouped(longer.decay_steps), rate);
}

void RunFolder::check(const fs::path& path, const Recipe& recipe) {
  if (is_run(path)) {
    const Recipe begun = recipe_of(path);
    const Json changes = Json::diff(settings_that_matter(begun), settings_that_matter(recipe));
    const bool is_shorter = recipe.training.steps < begun.training.steps;
    if ((changes.empty() && !is_shorter) || !has_trained(path)) return;
    if (is_shorter) {
      throw Error(path,
                  fmt::format("it holds a run of {}, which can be made longer but not shorter",
                              counted(begun.training.steps, "step")),
                  "Ask for at least as many, or choose another folder");
    }
    throw Error(path,
                fmt::format("it holds a run of another recipe ({} differs)",
                            replace_all(changes[0]["path"].get<std::string>().substr(1), "/", ".")),
                "Choose another folder, or delete this one");
  }
  require_empty_folder(path, "a training run");
}

void RunFolder::write_recipe(const fs::path& path, const Recipe& recipe,
                             const std::string& data_hash) {
  check(path, recipe);
  // A run that never took a step is begun afresh, by whatever recipe.
  if (is_run(path) && !has_trained(path)) {
    std::error_code ignored;
    for (const char* name : {"model.safetensors", "log.jsonl", kStateFile})
      fs::remove(path / name, ignored);
  } else if (is_run(path) &&
             JsonReader::of_saved(read_json_object(path / kRunFile), path / kRunFile)
                     .text("data_hash") != data_hash) {
    throw Error(path, "its run began on other text, or with another tokenizer",
                "Give it the same corpus, or choose another folder");
  }
  make_folder(path);
  const Json run{{"format_version", kRunFormat},
                 {"residua", version()},
                 {"data_hash", data_hash},
                 {"recipe", to_json(recipe)}};
  write_atomically(path / kRunFile, to_text(run, 2) + "\n");
}

RunFolder::RunFolder(fs::path path, const Recipe& recipe, const Dataset& data)
    : path_(std::move(path)), recipe_(recipe), data_(data) {
  check(path_, recipe);
  hold_folder(path_, hold_);
  write_recipe(path_, recipe, data.hash());
}

std::optional<RunState> RunFolder::resume(const Optimizer& optimizer) const {
  const fs::path path = path_ / kStateFile;
  if (!is_file(path)) return std::nullopt;
  const std::string bytes = read_file(path, Index{1} << 40);
  const TensorMap tensors = parse_safetensors(bytes, path);
  Digest digest(Digest::Kind::Sha256);
  const auto stored = [&](const char* name, Index size) {
    const auto found = tensors.find(name);
    if (found == tensors.end() || found->second.shape != Shape{size} ||
        found->second.dtype != "F32")
      throw Error(path, "it is damaged, or of another model", "Delete it to train from the start");
    std::vector<float> values(size);
    std::memcpy(values.data(), found->second.data, size * 4);
    return values;
  };
  const auto values_of = [&](const char* name, Index size) {
    return digested(digest, stored(name, size));
  };
  const Parameters& parameters = optimizer.parameters;
  for (const auto& [name, block] : {std::pair("weights", &parameters.weights()),
                                    {"mean", &optimizer.mean},
                                    {"square", &optimizer.square}})
    parameters.load(values_of(name, block->rows * block->cols), *block);
  const auto counters = std::bit_cast<std::array<double, 2>>([&] {
    std::array<float, 4> raw{};
    std::ranges::copy(values_of("counters", 4), raw.begin());
    return raw;
  }());
  if (tensors.size() > 4 && stored(kChecksumTensor, 64) != as_tensor(digest)) {
    throw Error(path, "it is damaged, and fails its checksum",
                "Use another copy, or delete it to train from the start");
  }
  if (!(counters[0] >= 0 && counters[0] <= static_cast<double>(recipe_.training.steps)))
    throw Error(path, "it is damaged", "Delete it to train from the start");
  RunState state{static_cast<Index>(counters[0]), counters[1]};
  state.log = read_log(path_);
  std::erase_if(state.log, [&](const LogEntry& entry) { return entry.step > state.step; });
  if (state.log.empty()) throw Error(path_ / "log.jsonl", "it lacks its first entries", "");
  return state;
}

void RunFolder::save_state(const Optimizer& optimizer, const RunState& state) const {
  write_log(path_, state.log);
  Backend& backend = *optimizer.parameters.model().backend;
  Digest digest(Digest::Kind::Sha256);

  const auto whole = [&](const char* name, const Tensor& block) {
    return TensorToWrite{
        name, {block.rows * block.cols}, [&] { return digested(digest, backend.download(block)); }};
  };
  // Two doubles, bit for bit.
  const auto raw = std::bit_cast<std::array<float, 4>>(
      std::array{static_cast<double>(state.step), state.loss_sum});
  write_safetensors(path_ / kStateFile,
                    {whole("weights", optimizer.parameters.weights()),
                     whole("mean", optimizer.mean),
                     whole("square", optimizer.square),
                     {"counters", {4}, [&] { return digested(digest, {raw.begin(), raw.end()}); }},
                     {kChecksumTensor, {64}, [&] { return as_tensor(digest); }}},
                    {{"format_version", kStateVersion}, {"step", std::to_string(state.step)}});
}

void RunFolder::save_model(const Parameters& parameters, Index step) const {
  const fs::path checkpoint = path_ / "checkpoints" / fmt::format("step-{:06}", step);
  make_folder(checkpoint);
  write_model(checkpoint, parameters, step);
  write_model(path_, parameters, step);
}

// The weights go last, so a folder that has them is whole.
void RunFolder::write_model(const fs::path& folder, const Parameters& parameters,
                            Index step) const {
  for (const auto& [name, bytes] : data_.tokenizer_files()) write_atomically(folder / name, bytes);
  write_atomically(folder / "config.json",
                   to_text(config_of(recipe_.model, data_.vocabulary()), 2) + "\n");
  const std::vector<float> block = parameters.model().backend->download(parameters.weights());
  std::vector<TensorToWrite> tensors;
  tensors.reserve(parameters.list().size());
  for (const Parameter& each : parameters.list())
    tensors.push_back(
        {each.name, each.shape, [&] { return each.saved_from(block); }, recipe_.half_precision});
  write_safetensors(
      folder / "model.safetensors", tensors,
      {{"format", "pt"}, {"step", std::to_string(step)}, {"description", recipe_.description}});
}

}  // namespace residua::train
