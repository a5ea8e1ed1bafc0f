#pragma once

#include <filesystem>

#include "engine/compute/device.h"
#include "engine/core/task.h"
#include "engine/corpus/corpus.h"
#include "engine/study/plan.h"

namespace residua::study {

/// Whether the arm names a model, and not an index.
bool needs_scan(const Arm& arm);

/// Scans each such model to an index beside the study, and puts that in the plan. The settings are
/// those of any arm that has an index, and so is the text if `corpus` names none. A scan that was
/// stopped is resumed.
void scan_arms(Plan& plan, const std::filesystem::path& study, const CorpusRequest& corpus,
               Devices& devices, const Task& task = {});

}  // namespace residua::study
