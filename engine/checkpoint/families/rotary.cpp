#include "engine/checkpoint/families/rotary.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace residua::families {
namespace {

void scale_frequencies(JsonReader& rope, std::vector<float>& frequencies) {
  const char* type_key = rope.find("rope_type") != nullptr ? "rope_type" : "type";
  const std::string type = rope.text(type_key, "default");
  rope.ignore({"type"});
  if (type == "linear") {
    const auto factor = static_cast<float>(rope.positive("factor"));
    for (float& frequency : frequencies) frequency /= factor;
  } else if (type == "llama3") {
    stretch_like_llama3(frequencies, rope.positive("factor"), rope.positive("low_freq_factor"),
                        rope.positive("high_freq_factor"),
                        rope.positive("original_max_position_embeddings"));
  } else if (type != "default") {
    throw rope.unsupported(type_key, "the rotary types default, linear and llama3");
  }
  for (const std::string& key : rope.unread()) throw rope.unsupported(key);
}

}  // namespace

// In float32, like the libraries: at long range their rounding is part of the model.
std::vector<float> rotary_frequencies(double base, Index dimensions) {
  std::vector<float> frequencies;
  for (Index i = 0; i + 1 < dimensions; i += 2) {
    const float exponent = static_cast<float>(i) / static_cast<float>(dimensions);
    frequencies.push_back(1 / std::pow(static_cast<float>(base), exponent));
  }
  return frequencies;
}

void stretch_like_llama3(std::vector<float>& frequencies, double factor, double low, double high,
                         double original_context) {
  for (float& frequency : frequencies) {
    const double turns = original_context * frequency / (2 * std::numbers::pi);
    const double kept = turns >= high ? 1 : turns <= low ? 0 : (turns - low) / (high - low);
    frequency = static_cast<float>(frequency * (kept + (1 - kept) / factor));
  }
}

Rotary read_rotary(JsonReader& config, double fraction, Index d_head) {
  double base = config.positive("rope_theta", config.positive("rotary_emb_base", 10000));
  fraction = config.positive("partial_rotary_factor", config.positive("rotary_pct", fraction));
  auto rope = config.section("rope_parameters");
  if (const auto older = config.section("rope_scaling")) rope = older;
  if (rope) {
    base = rope->positive("rope_theta", base);
    fraction = rope->positive("partial_rotary_factor", fraction);
  }
  const auto dimensions = static_cast<Index>(static_cast<double>(d_head) * std::min(fraction, 2.0));
  if (dimensions % 2 != 0 || dimensions > d_head) {
    throw Error(config.source(),
                "rotary positions would turn " + std::to_string(dimensions) + " of a head's " +
                    std::to_string(d_head) + " dimensions",
                "Check partial_rotary_factor: they turn in pairs");
  }
  Rotary rotary{rotary_frequencies(base, dimensions)};
  if (rope) scale_frequencies(*rope, rotary.frequencies);
  return rotary;
}

void set_rotary(Architecture& a, const Rotary& rotary) {
  a.positions = Positions::Rotary;
  a.attention.resize(a.n_layers);
  for (LayerAttention& layer : a.attention) layer.rotary = rotary;
}

}  // namespace residua::families
