#include "engine/study/trial.h"

#include <random>
#include <set>

#include <fmt/format.h>

#include "engine/core/atomic_file.h"
#include "engine/core/strings.h"
#include "engine/core/system.h"
#include "engine/study/one_token.h"
#include "engine/units/labels.h"

namespace residua::study {
namespace {

constexpr Index kTrialTokens = 1'000'000;
constexpr std::size_t kProseBytes = 4'000'000;

fs::path trials_folder() { return fs::absolute(labels_file().parent_path() / "trials"); }

fs::path unused_trial_path(const char* stem) {
  for (int i = 1;; ++i) {
    fs::path path = trials_folder() / fmt::format("{}-{}.study", stem, i);
    if (!is_file(path)) return path;
  }
}

// Whole sentences, with next to no code, markup or lists among them.
bool is_prose(const std::string& paragraph) {
  const auto plain = std::ranges::count_if(
      paragraph, [](char c) { return (c >= 'a' && c <= 'z') || c == ' ' || c == ',' || c == '.'; });
  return paragraph.size() > 80 && paragraph.back() == '.' &&
         paragraph.find('*') == paragraph.npos && 10 * plain > 9 * std::ssize(paragraph);
}

// Each paragraph once, on a line of its own.
std::string prose_in(const std::vector<std::string>& folders, const Task& task) {
  std::string prose;
  std::set<std::string> seen;
  const auto take = [&](std::string_view text, bool) {
    while (!text.empty()) {
      const std::size_t end = std::min(text.find("\n\n"), text.size());
      const std::string paragraph = join(split_list(text.substr(0, end), " \t\n"), " ");
      if (is_prose(paragraph) && seen.insert(paragraph).second) prose += paragraph + "\n";
      text.remove_prefix(std::min(end + 2, text.size()));
    }
    return prose.size() < kProseBytes;
  };
  if (!folders.empty()) read_corpus({folders}, take, task);
  return prose;
}

std::string trial_text(const std::vector<std::string>& folders, const Task& task) {
  if (const auto chosen = environment({"RESIDUA_TRIAL_TEXT"})) return *chosen;
  const fs::path path = trials_folder() / "documentation.txt";
  if (is_file(path)) return path;
  const std::string prose = prose_in(folders, task);
  if (prose.empty())
    throw Error("No text to scan was found on this machine", "Choose “New study” and name some");
  write_atomically(path, prose);
  return path;
}

}  // namespace

fs::path make_trial(Trial kind, const std::vector<std::string>& folders, Devices& devices,
                    const Task& task) {
  std::error_code ignored;
  fs::create_directories(trials_folder(), ignored);
  Plan plan{.arms = {{"GELU", "tiny-gelu"}, {"SoLU", "tiny-solu"}},
            .raters = {kind == Trial::ToRate ? "Guest" : "Script"},
            .shading = Shading::Peak,
            .hypothesis = "SoLU has a larger share of interpretable neurons than GELU."};
  plan.add_control(Control::Untrained);
  plan.add_control(Control::RandomDirections);
  scan_arms(plan, trials_folder() / "scans", {{trial_text(folders, task)}, {}, kTrialTokens},
            devices, task);
  if (kind == Trial::ToRate) {
    plan.arms.pop_back();
    plan.neurons = 8;
    plan.guide_seconds = 10;
    plan.seed = std::random_device()() % 1'000'000;
  }
  fs::path path = unused_trial_path(kind == Trial::ToRate ? "trial" : "example");
  Study::create(path, plan, task);
  if (kind == Trial::ToRate) return path;

  Study study(path, Journal::Access::Append);
  Packet packet(study.write_packet(fs::path(path).replace_extension("packets"), 0),
                Journal::Access::Append);
  answer_by_one_token(packet);
  study.import(packet.path());
  finish_if_trial(study);
  return path;
}

void finish_if_trial(Study& study) {
  const bool is_complete = std::ranges::all_of(study.progress(), [](const RaterProgress& rater) {
    return rater.answered + rater.skipped == rater.assigned;
  });
  if (!is_complete || study.path().parent_path() != trials_folder()) return;
  study.lock();
  study.unblind();
}

}  // namespace residua::study
