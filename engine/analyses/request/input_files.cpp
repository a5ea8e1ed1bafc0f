#include "engine/analyses/request/input_files.h"

#include <set>

#include "engine/checkpoint/adapter.h"
#include "engine/checkpoint/locate.h"
#include "engine/checkpoint/weight_files.h"
#include "engine/study/study.h"
#include "engine/train/task_layouts.h"
#include "engine/units/index/index.h"

namespace residua {
namespace {

// Residua exports none of these, so a folder's own figures are not taken for its inputs.
bool is_data_file(const fs::path& path) {
  static const std::set<fs::path> kExtensions{".json", ".jsonl", ".txt",    ".toml",
                                              ".gz",   ".zst",   ".parquet"};
  return kExtensions.contains(path.extension()) || !train::mmlu_subject(path).empty();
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

std::vector<fs::path> files_read(const std::string& name, InputKind kind, bool is_base = false) {
  std::vector<fs::path> files;
  add_files(name, kind == InputKind::Corpus, files);
  const auto local = kind == InputKind::Model ? find_locally(name) : std::nullopt;
  if (!local) return files;
  try {
    const Location model = locate_model(*local, false, {});
    add_files(model.folder, false, files);
    if (model.adapter) files.push_back(*model.adapter);
    if (model.adapter && !model.has_weights() && !is_base)
      std::ranges::move(files_read(base_model_of(*model.adapter), kind, true),
                        std::back_inserter(files));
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

void require_not_among(const fs::path& output, const std::string& input, InputKind kind,
                       const std::string& role) {
  // An index that is kept in its corpus's folder is not read as text, and a scan resumes it.
  if (input.empty() || (kind == InputKind::Corpus && NeuronIndex::is_index(output))) return;
  std::error_code ignored;
  for (const fs::path& file : files_read(input, kind)) {
    if (fs::equivalent(file, output, ignored))
      throw Error(output, "it is an input (" + role + "), and would be replaced",
                  "Write to another file");
  }
}

void require_not_scanned(const fs::path& output, const std::string& index) {
  if (!is_file(index) || !NeuronIndex::is_index(index)) return;
  const IndexInfo info = NeuronIndex(index).info();
  require_not_among(output, info.source.model, InputKind::Model, "the model of an index");
  for (const Coverage& corpus : info.corpora) {
    for (const std::string& path : corpus.request.paths)
      require_not_among(output, path, InputKind::Corpus, "the corpus of an index");
  }
}

}  // namespace

void require_not_input(const fs::path& output, const std::string& input, InputKind kind,
                       const std::string& role) {
  if (!is_file(output)) return;
  require_not_among(output, input, kind, role);
  require_not_scanned(output, input);
  if (!is_file(input) || !study::Study::is_study(input)) return;
  const study::Study opened(input);
  for (const study::Arm& arm : opened.plan().arms) {
    require_not_among(output, arm.index, InputKind::File, "the index of a study");
    require_not_scanned(output, arm.index);
  }
}

void require_not_input(const fs::path& output, const Parameters& parameters) {
  for (const Parameter& each : parameters) {
    for (const Json& value : each.input_kind ? each.values() : std::vector<Json>()) {
      const std::string name = each.key == "text-file" && value == "-" ? Json("/dev/stdin") : value;
      require_not_input(output, name, *each.input_kind, each.spelling());
    }
  }
}

}  // namespace residua
