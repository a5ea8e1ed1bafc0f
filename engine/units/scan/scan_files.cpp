#include "engine/units/scan/scan_files.h"

#include <algorithm>
#include <regex>

#include <fmt/format.h>

#include "engine/units/index/index_writer.h"

namespace residua {
namespace {

constexpr const char* kHeartbeat = ".alive";

std::string part_of(const fs::path& index, Share rank) {
  return fmt::format("{}.part-{}-of-{}", index.string(), rank.index, rank.count);
}

// On NFS, a file that another node replaces while it is being read goes stale, and must be opened
// anew.
std::optional<IndexInfo> info_if_index(const fs::path& path) {
  for (int tries = 1;; ++tries) {
    try {
      return NeuronIndex::is_index(path) ? std::optional(NeuronIndex::info_of(path)) : std::nullopt;
    } catch (const Error&) {
      if (tries == 3) throw;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(100 * tries));
  }
}

}  // namespace

ScanFiles::ScanFiles(fs::path index, Share rank, bool overwrite)
    : index_(std::move(index)),
      own_(rank.count > 1 ? part_of(index_, rank) : index_.string()),
      overwrite_(overwrite) {
  std::error_code ignored;
  if (fs::exists(index_, ignored) && !NeuronIndex::is_index(index_) &&
      (!is_file(index_) || fs::file_size(index_, ignored) > 0))
    throw Error(index_, "it exists, and is not a neuron index", "Choose another name");
  if (rank.index == 0) {
    lock_.emplace(index_);
  } else {
    heartbeat_.emplace(own_.string() + kHeartbeat);
  }
}

std::string ScanFiles::heartbeat_of(Share rank) const {
  return Heartbeat::read(part_of(index_, rank) + kHeartbeat);
}

std::vector<fs::path> ScanFiles::parts() const {
  static const std::regex part_name(R"(\.part-\d+-of-\d+(\.alive|\.update|\.writing(-journal)?)?)");
  std::vector<fs::path> found;
  std::error_code ignored;
  for (const fs::path& path : fs::directory_iterator(fs::absolute(index_).parent_path(), ignored)) {
    const std::string name = path.filename().string();
    const std::string stem = index_.filename().string();
    if (name.starts_with(stem) && std::regex_match(name.substr(stem.size()), part_name))
      found.push_back(index_.parent_path() / path.filename());
  }
  std::ranges::sort(found);
  return found;
}

// The index comes last: a part that has just gone was merged into it first.
std::vector<std::pair<fs::path, IndexInfo>> ScanFiles::matching(const IndexInfo& info) const {
  std::vector<fs::path> paths = parts();
  std::erase_if(
      paths, [](const fs::path& path) { return !path.extension().string().starts_with(".part"); });
  // Ranks cannot tell this run's parts from an earlier one's, so they resume even when overwriting.
  if (overwrite_ && own_ == index_) paths.clear();
  if (!overwrite_ || (own_ == index_ && has_saved_)) paths.push_back(index_);
  std::vector<std::pair<fs::path, IndexInfo>> found;
  for (const fs::path& path : paths) {
    try {
      std::optional<IndexInfo> read = info_if_index(path);
      if (!read) continue;
      IndexInfo& theirs = *read;
      std::string why = theirs.difference_from(info);
      if (why.empty() && !info.corpora.empty() &&
          (theirs.corpora.size() > 1 ||
           theirs.corpora[0].fingerprint != info.corpora[0].fingerprint ||
           theirs.corpora[0].done.size() != info.corpora[0].done.size()))
        why = "is of other text (" + theirs.summary() + ")";
      if (!why.empty())
        throw Error(
            path, "this index " + why,
            "Choose another name, or replace it with --overwrite. Labels are kept either way");
      found.emplace_back(path, std::move(theirs));
    } catch (const Error&) {
      if (!overwrite_ && is_file(path)) throw;
    }
  }
  return found;
}

ScanFiles::Progress ScanFiles::progress(const IndexInfo& info) const {
  Progress out{info.corpora[0].done};
  for (const auto& [path, theirs] : matching(info)) {
    for (std::size_t i = 0; i < out.done.size(); ++i)
      out.done[i] = out.done[i] || theirs.corpora[0].done[i];
    out.tokens = std::min(out.tokens + theirs.tokens(), info.corpora[0].tokens);
    out.has_own = out.has_own || path.filename() == own_.filename();
  }
  return out;
}

IndexInfo ScanFiles::gather(const IndexInfo& info, const Task& task) const {
  const auto files = matching(info);
  std::vector<fs::path> paths(files.size());
  std::ranges::transform(files, paths.begin(), [](const auto& file) { return file.first; });
  IndexInfo whole =
      paths == std::vector{index_} ? files[0].second : merge_indexes(paths, index_, task);
  std::error_code ignored;
  for (const fs::path& part : parts()) fs::remove(part, ignored);
  return whole;
}

}  // namespace residua
