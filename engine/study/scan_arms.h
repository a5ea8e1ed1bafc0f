#pragma once

#include <filesystem>

#include "engine/checkpoint/dictionary/dictionary_request.h"
#include "engine/compute/device.h"
#include "engine/core/task.h"
#include "engine/corpus/corpus.h"
#include "engine/study/plan.h"

namespace residua::study {

/// Whether an arm's source names a model, and not an index.
bool needs_scan(const std::string& source);

/// Throws if the source is an index, or a model on this machine, that can have no units of the
/// space. It reads no weights and downloads nothing.
void require_units(const std::string& source, const std::string& space);

/// Scans each model that an arm names to an index beside the study, and puts that in the plan. So
/// too for a control, or an arm whose index lacks its own space, from that index's model. The
/// settings are those of any arm that has an index, and so is the text if `corpus` names none. A
/// scan that was stopped is resumed. An arm of features that must be scanned has those of
/// `dictionary`, and an arm whose index holds only features is given that space. `note` hears how
/// the dictionary fits each model.
void scan_arms(Plan& plan, const std::filesystem::path& study, const CorpusRequest& corpus,
               Devices& devices, const Task& task = {}, const DictionaryRequest& dictionary = {},
               const std::function<void(const std::string&)>& note = {});

}  // namespace residua::study
