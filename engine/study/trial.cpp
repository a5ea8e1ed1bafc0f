#include "engine/study/trial.h"

#include <random>

#include <fmt/format.h>

#include "engine/study/one_token.h"
#include "engine/units/labels.h"

namespace residua::study {
namespace {

constexpr Index kTrialTokens = 1'000'000;

fs::path trials_folder() { return fs::absolute(labels_file().parent_path() / "trials"); }

fs::path unused_trial_path(const char* stem) {
  for (int i = 1;; ++i) {
    fs::path path = trials_folder() / fmt::format("{}-{}.study", stem, i);
    if (!is_file(path)) return path;
  }
}

}  // namespace

fs::path make_trial(Trial kind, const std::vector<std::string>& corpus, Devices& devices,
                    const Task& task) {
  if (corpus.empty())
    throw Error("No text to scan was found on this machine", "Choose “New study” and name some");
  std::error_code ignored;
  fs::create_directories(trials_folder(), ignored);
  Plan plan{.arms = {{"GELU", "tiny-gelu"}, {"SoLU", "tiny-solu"}},
            .raters = {kind == Trial::ToRate ? "You" : "Script"},
            .shading = Shading::Peak,
            .hypothesis = "SoLU has a larger share of interpretable neurons than GELU."};
  plan.add_control(Control::Untrained);
  plan.add_control(Control::RandomDirections);
  scan_arms(plan, trials_folder() / "scans", {corpus, {}, kTrialTokens}, devices, task);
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
