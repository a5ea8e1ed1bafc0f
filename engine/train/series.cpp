#include "engine/train/series.h"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "engine/checkpoint/checkpoint.h"
#include "engine/checkpoint/hub/hub_client.h"
#include "engine/checkpoint/weight_files.h"
#include "engine/core/strings.h"
#include "engine/core/system.h"

namespace residua::train {
namespace {

using Members = std::map<Index, std::string>;

std::optional<Index> step_in(const std::string& name) {
  constexpr const char* kDigits = "0123456789";
  // In "step1000-tokens4B", the step is not last.
  const std::size_t word = ascii_lower(name).find("step");
  const std::size_t after = word == name.npos ? word : name.find_first_of(kDigits, word);
  const std::size_t inside = after != name.npos ? after : name.find_last_of(kDigits);
  if (inside == name.npos) return std::nullopt;
  const std::size_t first = name.find_last_not_of(kDigits, inside) + 1;
  return parse_index(name.substr(first, name.find_first_not_of(kDigits, inside) - first));
}

Members in_folder(fs::path folder) {
  if (is_folder(folder / "checkpoints")) folder /= "checkpoints";
  Members members;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder, ignored)) {
    const std::string name = entry.path().filename();
    const auto holds_weights = [](const fs::directory_entry& each) {
      return has_weights_extension(each.path().filename());
    };
    const bool is_model =
        is_folder(entry)
            ? std::ranges::any_of(fs::directory_iterator(entry, ignored), holds_weights)
            : holds_weights(entry) && name.find("-of-0") == name.npos;
    const auto step = step_in(is_folder(entry) ? name : entry.path().stem().string());
    if (!is_model || !step || name.starts_with('.')) continue;
    if (const auto [place, is_new] = members.emplace(*step, entry.path()); !is_new) {
      throw Error(folder,
                  fmt::format("'{}' and '{}' are both of step {}", printable(name),
                              printable(fs::path(place->second).filename().string()), *step),
                  "Keep one series in a folder");
    }
  }
  return members;
}

Members on_the_hub(const std::string& source, const Task& task) {
  const std::size_t at = source.find('@');
  const auto repo = hub::parse_repo_id(source.substr(0, at));
  if (!repo)
    throw Error(source, "there is no such folder", "Give a folder of checkpoints, or a hub id");
  std::vector<std::string> revisions;
  for (std::size_t from = at; from < source.size(); from = source.find(',', from + 1))
    revisions.emplace_back(trimmed(source.substr(from + 1, source.find(',', from + 1) - from - 1)));
  if (at == source.npos) {
    const hub::HubSettings settings = hub::HubSettings::from_environment();
    if (settings.offline) {
      throw Error(source, "it is no folder, and its branches cannot be listed offline",
                  "Name those that are in the cache, as in " + repo->name + "@step0,step1000");
    }
    revisions = hub::HubClient(settings, *repo, task).branches();
  }
  Members members;
  for (const std::string& revision : revisions) {
    if (const auto step = step_in(revision)) {
      members.emplace(*step, repo->name + "@" + revision);
    } else if (at != source.npos) {
      throw Error(source,
                  fmt::format("the revision '{}' has no step in its name", printable(revision)),
                  "");
    }
  }
  return members;
}

}  // namespace

std::vector<SeriesMember> find_series(const std::string& source, Index most, const Task& task) {
  const fs::path folder = expand_path(source);
  if (is_file(folder)) {
    throw Error(
        source,
        "it is one file, and a series is a folder with a file or a folder for each checkpoint",
        "Save each checkpoint by itself, with a name like step-1000.pth, and give their folder");
  }
  Members all = is_folder(folder) ? in_folder(folder) : on_the_hub(source, task);
  if (all.empty())
    throw Error(source, "it has no checkpoints with a step in their names",
                "Name them like step-1000");
  const double span = std::log1p(all.rbegin()->first);
  Members chosen;
  // From the end, so that the last checkpoint is always among them.
  for (Index i = most - 1; i >= 0 && !all.empty(); --i) {
    const double wanted =
        most == 1 ? span : span * static_cast<double>(i) / static_cast<double>(most - 1);
    const auto nearest = std::ranges::min_element(
        all, {}, [&](const auto& each) { return std::abs(std::log1p(each.first) - wanted); });
    chosen.insert(all.extract(nearest));
  }
  std::vector<SeriesMember> members;
  members.reserve(chosen.size());
  for (const auto& [step, model] : chosen) members.push_back({step, model});
  return members;
}

ScoredSeries score_series(const std::string& source, Index most, const HeadScoresRequest& request,
                          Devices& devices, const Task& task,
                          const std::function<void(const ScoredSeries&)>& on_member) {
  ScoredSeries series{source, most};
  series.members = find_series(source, most, task);
  for (const SeriesMember& member : series.members) {
    Task own = task;
    own.on_progress = [&](const Progress& progress) {
      if (task.on_progress)
        task.on_progress({fmt::format("Step {}: {}", grouped(member.step), progress.stage),
                          std::ssize(series.scores), std::ssize(series.members)});
    };
    const Checkpoint checkpoint = open_checkpoint({member.model}, own);
    const auto model = load_model(checkpoint, devices.choose(checkpoint.workload()).backend, own);
    const HeadScores& added = series.scores.emplace_back(score_heads(*model, request, own));
    if (added.n_layers != series.scores[0].n_layers || added.n_heads != series.scores[0].n_heads)
      throw Error(member.model, "it has other layers or heads than the first of the series",
                  "Keep one series in a folder");
    if (on_member) on_member(series);
  }
  return series;
}

}  // namespace residua::train
