#include "engine/analyses/request/downloads.h"

#include "engine/analyses/series.h"
#include "engine/checkpoint/checkpoint.h"
#include "engine/checkpoint/dictionary/dictionary_files.h"
#include "engine/checkpoint/locate.h"
#include "engine/core/strings.h"

namespace residua {
namespace {

void add_download(const hub::DownloadNeeded& needed, Downloads& found) {
  const auto is_same = [&](const hub::DownloadNeeded& each) {
    return each.repo.text() == needed.repo.text();
  };
  if (std::ranges::none_of(found, is_same)) found.push_back(needed);
}

bool needs_download(const std::function<void(const Task&)>& open, Downloads& found, Task task) {
  task.may_download = false;
  try {
    open(task);
    return false;
  } catch (const hub::DownloadNeeded& needed) {
    add_download(needed, found);
    return true;
  } catch (const Error&) {
    // Opening it in earnest fails in the same place, and says why.
    return false;
  }
}

bool find_series_downloads(const SeriesAnalysis& series, Downloads& found, const Task& task) try {
  bool any = false;
  for (const train::SeriesMember& member : train::find_series(series.source, series.most, task))
    any = find_downloads(OpenRequest{member.model}, found, task) || any;
  return any;
} catch (const Error&) {
  // The hub might list it at the next try.
  const auto repo = find_locally(series.source) ? std::nullopt : hub::parse_repo_id(series.source);
  if (repo) add_download({*repo, hub::Want::Model}, found);
  return repo.has_value();
}

}  // namespace

bool find_downloads(const OpenRequest& model, Downloads& found, const Task& task) {
  if (!needs_download([&](const Task& own) { open_checkpoint(model, own); }, found, task))
    return false;
  if (!model.tokenizer.empty())
    needs_download([&](const Task& own) { locate_tokenizer(model.tokenizer, own); }, found, task);
  return true;
}

bool find_downloads(const DictionaryRequest& dictionary, Downloads& found, const Task& task) {
  bool any = false;
  for (const std::string& source : dictionary.sources)
    any = needs_download([&](const Task& own) { locate_coders(source, own); }, found, task) || any;
  return any;
}

bool find_downloads(Request request, Downloads& found, const Task& task) {
  if (const auto* series = request.as<SeriesAnalysis>())
    return find_series_downloads(*series, found, task);
  bool any = request.about().reads.model && find_downloads(request.inputs.open, found, task);
  any = find_downloads(request.inputs.dictionary, found, task) || any;
  for (const Parameter& each : request.own_parameters()) {
    for (const Json& name :
         each.input_kind == InputKind::Model ? each.values() : std::vector<Json>())
      any = find_downloads(OpenRequest{name}, found, task) || any;
  }
  return any;
}

std::string with_sizes(const Downloads& downloads, const Task& task) {
  std::vector<std::string> parts;
  for (const hub::DownloadNeeded& each : downloads) {
    std::optional<Index> bytes;
    try {
      bytes = hub::download_size(each, task);
    } catch (const Error&) {
      bytes.reset();
    }
    parts.push_back(printable(each.repo.text()) +
                    (each.want == hub::Want::Text ? "'s tokenizer (" : " (") +
                    (bytes ? byte_size(*bytes) : "size unknown") + ")");
  }
  return join(parts, ", ");
}

}  // namespace residua
