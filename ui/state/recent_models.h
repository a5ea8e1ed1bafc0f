#pragma once

#include <vector>

#include "engine/checkpoint/open_request.h"

namespace residua::ui {

/// Newest first, each with the config and tokenizer that it was opened with.
std::vector<OpenRequest> recent_models();
void remember_model(const OpenRequest& source);
void set_recent_models(const std::vector<OpenRequest>& recent);

}  // namespace residua::ui
