#pragma once

#include "engine/checkpoint/stored_tensor.h"
#include "engine/core/json.h"
#include "engine/model/architecture.h"

/// Finds the language model inside whatever was saved round it: a Lightning module, a classifier, a
/// value head, or a model that sees images too.
namespace residua {

bool is_multimodal(const Json& config);
/// The config of a multimodal model's text model. Any other is returned as it is.
Json text_config_of(const Json& config);

/// Whether a tensor belongs to a classifier or value head, or to a vision model.
bool is_outside_language_model(std::string_view name);

/// Takes a wrapper's prefix off the names, and returns the tensors that are no part of the language
/// model. If there are several models, `chosen` names one's prefix, or `MissingSettings` asks.
TensorMap unwrap(TensorMap& tensors, const std::optional<std::string>& chosen,
                 const std::string& source);

/// Names what `unwrap` left out; empty if nothing. Throws if one may be the unembedding.
std::string note_on_left_out(const TensorMap& left_out, const Architecture& architecture);

}  // namespace residua
