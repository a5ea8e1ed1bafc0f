#include "engine/analyses/request/inputs.h"

#include <set>

#include "engine/checkpoint/locate.h"
#include "engine/checkpoint/weight_files.h"
#include "engine/text/tokenizer.h"
#include "engine/units/index/index.h"

namespace residua {
namespace {

// Residua exports none of these, so a folder's own figures are not taken for its inputs.
bool is_data_file(const fs::path& path) {
  static const std::set<fs::path> kExtensions{".json", ".jsonl", ".txt", ".toml", ".gz", ".zst"};
  return kExtensions.contains(path.extension());
}

void add_files(const fs::path& path, bool everything, std::vector<fs::path>& files) {
  files.push_back(path);
  std::error_code failure;
  const auto options = fs::directory_options::skip_permission_denied;
  for (fs::recursive_directory_iterator each(path, options, failure), end; each != end;
       each.increment(failure)) {
    if (everything || is_data_file(each->path())) files.push_back(each->path());
    if (!everything) each.disable_recursion_pending();
  }
}

std::vector<fs::path> files_read(const std::string& name, InputKind kind) {
  std::vector<fs::path> files;
  add_files(name, kind == InputKind::Corpus, files);
  if (kind != InputKind::Model) return files;
  try {
    const Location model = locate_model(name, false, {});
    add_files(model.folder, false, files);
    const fs::path weights = model.weights();
    files.push_back(weights);
    if (!is_shard_index(weights)) return files;
    for (const std::string& shard : shard_names(weights))
      files.push_back(weights.parent_path() / shard);
    return files;
  } catch (const Error&) {
    // What cannot be found is not read, and opening the model says why.
    return files;
  }
}

}  // namespace

void Inputs::list_subject(Parameters& p, const Reads& reads) {
  if (reads.model) {
    p("model", open.model,
      "A folder, a weights file, a hub id (gpt2, org/name, org/name@revision), or a bundled model "
      "(tiny-attn-2l)")
        .argument("MODEL")
        .input(InputKind::Model);
  }
  if (reads.text) {
    list_text(p);
    p("ids", prompt.ids, "Token ids in place of text").shown_as("\"N N ...\"");
    p("max-tokens", prompt.max_tokens, "Keep only this many positions of a longer text")
        .range(1, kMaxTextBytes);
  }
  if (reads.interventions) {
    p("intervene", prompt.interventions,
      "Such as zero:5.1, mean:mlp3@4,7-9, resample:mlp9.652, freeze:all or cut:4.11:5.1.k; may be "
      "repeated")
        .shown_as("SPEC");
    p("reference", prompt.reference,
      "To take means over and resample from (default: the text, shuffled to resample)");
  }
}

void Inputs::list_text(Parameters& p) {
  p("text", prompt.text, "The text");
  p("text-file", prompt.text_file, "A file of text, taken byte for byte; - for standard input")
      .shown_as("FILE")
      .input();
}

void Inputs::list_settings(Parameters& p) {
  p("config", open.config, "A config.json to use, or JSON settings to lay over the model's")
      .shown_as("FILE|JSON")
      .input();
  p("tokenizer", open.tokenizer, "A tokenizer.json, a folder or a hub id")
      .shown_as("SOURCE")
      .input();
  p("device", device.device, "Where to compute");
  p("precision", device.precision, "Of products, where the device has it");
  p("seed", seed, "For whatever is random (default: 0)").range(0, INT64_MAX);
  p("raw-weights", raw_weights, "Read the weights as loaded, not folded");
  p("no-bos", prompt.no_bos, "Do not prepend the start token");
}

void Inputs::take_text(const About& about) {
  if (int{prompt.text.has_value()} + int{prompt.ids.has_value()} + int{!prompt.text_file.empty()} >
      1)
    throw UsageError("choose one of --text, --text-file and --ids");
  if (about.reads.text && !about.reads.text_is_optional && !prompt.has_text())
    throw UsageError(std::string(about.name) + " needs --text, --text-file or --ids");
  const std::string file = std::exchange(prompt.text_file, {});
  if (!file.empty()) prompt.text = read_file(file == "-" ? "/dev/stdin" : file, kMaxTextBytes);
}

void require_not_input(const fs::path& output, const Parameters& parameters) {
  if (!is_file(output)) return;
  std::error_code ignored;
  for (const Parameter& each : parameters) {
    // An index that is kept in its corpus's folder is not read as text, and a scan resumes it.
    if (each.input_kind == InputKind::Corpus && NeuronIndex::is_index(output)) continue;
    for (const Json& value : each.input_kind ? each.values() : std::vector<Json>()) {
      const std::string name = each.key == "text-file" && value == "-" ? Json("/dev/stdin") : value;
      for (const fs::path& file : files_read(name, *each.input_kind)) {
        if (fs::equivalent(file, output, ignored))
          throw Error(output, "it is an input (" + each.spelling() + "), and would be replaced",
                      "Write to another file");
      }
    }
  }
}

}  // namespace residua
