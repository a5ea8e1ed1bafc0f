#pragma once

#include "engine/analyses/request/parameters.h"
#include "engine/core/files.h"

namespace residua {

/// Throws if writing `output` would replace a file that `input` stands for, by whatever path or
/// link. An index also stands for its model and its corpora, and a study for its indexes. `role`
/// names the input in the message.
void require_not_input(const fs::path& output, const std::string& input, InputKind kind,
                       const std::string& role);
/// The same for every parameter that is an input.
void require_not_input(const fs::path& output, const Parameters& parameters);

}  // namespace residua
