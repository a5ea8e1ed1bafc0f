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

/// What a family's library takes where a config does not say.
struct RotaryDefaults {
  double base = 10000;
  double fraction = 1;  ///< The share of each head that turns.
};

/// Reads rotary settings as transformers 4 or 5 writes them. LongRoPE shortens the context to where
/// its frequencies would change.
Rotary read_rotary(JsonReader& config, RotaryDefaults usual, Architecture& a);

/// The same, for a family whose layers with a sliding window have settings of their own. The
/// windows must be set. With no `sliding_base`, those layers have the others' base.
void read_rotary_by_window(JsonReader& config, double full_base, std::optional<double> sliding_base,
                           Architecture& a);

/// transformers 5 keeps rotary settings in sections of their own, which come before the older keys.
/// This copies into those sections what `overlay` says with an older key.
void lay_rotary_over(Json& config, const Json& overlay);

/// Says which is used of rotary settings that a config gives twice; empty if it gives none twice.
std::string note_on_rotary_conflict(const Json& config);

/// Makes the model's positions rotary, with the same settings in every layer.
void set_rotary(Architecture& a, const Rotary& rotary);

}  // namespace residua::families
