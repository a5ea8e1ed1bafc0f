#pragma once

#include <vector>

#include "engine/core/json_reader.h"
#include "engine/model/architecture.h"

namespace residua::families {

/// base^(-2i / dimensions), for each pair i.
std::vector<float> rotary_frequencies(double base, Index dimensions);

/// Llama 3's stretch of the low frequencies by `factor`.
void stretch_like_llama3(std::vector<float>& frequencies, double factor, double low, double high,
                         double original_context);

/// Reads rotary settings as transformers 4 or 5 writes them. `fraction` is the share of each head
/// that turns if the config does not say.
Rotary read_rotary(JsonReader& config, double fraction, Index d_head);

/// Makes the model's positions rotary, with the same settings in every layer.
void set_rotary(Architecture& a, const Rotary& rotary);

}  // namespace residua::families
