#pragma once

#include "engine/study/scan_arms.h"
#include "engine/study/study.h"

// Ready-made studies of the bundled models, for a newcomer.

namespace residua::study {

enum class Trial {
  ToRate,   ///< About five minutes' work for one rater.
  Example,  ///< Of full size, with both controls, already rated by the one-token script.
};

/// Makes it in a folder beside the user's labels, and returns its path. The scans are kept there
/// for the next time. They are of the prose in `folders`, or of all the text at
/// $RESIDUA_TRIAL_TEXT.
fs::path make_trial(Trial kind, const std::vector<std::string>& folders, Devices& devices,
                    const Task& task = {});
/// Locks and unblinds a trial whose items have all been answered. Other studies are left alone.
void finish_if_trial(Study& study);

}  // namespace residua::study
