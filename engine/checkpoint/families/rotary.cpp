#include "engine/checkpoint/families/rotary.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include <nlohmann/json.hpp>

namespace residua::families {
namespace {

constexpr const char* kOriginalContext = "original_max_position_embeddings";

// The context before it was stretched. Phi-3 gives it beside the rotary settings, not among them.
double original_context(JsonReader& config, JsonReader& rope, const Architecture& a) {
  return config.positive(kOriginalContext,
                         rope.positive(kOriginalContext, static_cast<double>(a.n_ctx)));
}

// Pairs that turn often within the original context are kept, those that turn seldom are slowed by
// the factor, and those between are blended.
void stretch_like_yarn(JsonReader& rope, double base, double context, double factor,
                       Rotary& rotary) {
  const auto dimensions = static_cast<double>(2 * rotary.frequencies.size());
  const auto pair_with = [&](double turns) {
    return dimensions * std::log(context / (turns * 2 * std::numbers::pi)) / (2 * std::log(base));
  };
  double low = pair_with(rope.positive("beta_fast", 32));
  double high = pair_with(rope.positive("beta_slow", 1));
  if (!std::isfinite(low + high)) throw rope.invalid("rope_theta", "more than 1");
  if (rope.flag("truncate", true)) {
    low = std::floor(low);
    high = std::ceil(high);
  }
  low = std::max(low, 0.0);
  high = std::min(high, dimensions - 1);
  for (std::size_t i = 0; i < rotary.frequencies.size(); ++i) {
    const double slowed =
        std::clamp((static_cast<double>(i) - low) / (high == low ? 0.001 : high - low), 0.0, 1.0);
    rotary.frequencies[i] *= static_cast<float>(1 - slowed + slowed / factor);
  }
  const auto growth = [&](double rate) { return 1 + 0.1 * rate * std::log(std::max(factor, 1.0)); };
  const double above = rope.number("mscale", 0);
  const double below = rope.number("mscale_all_dim", 0);
  rotary.magnitude = static_cast<float>(rope.positive(
      "attention_factor", above != 0 && below != 0 ? growth(above) / growth(below) : growth(1)));
  rope.ignore({"finetuned"});
}

// Past the original context every position gets other frequencies, so the context ends there.
void stretch_like_longrope(JsonReader& rope, double context, double factor, Rotary& rotary,
                           Architecture& a) {
  const Json& divisors = rope.at("short_factor");
  const auto is_positive = [](const Json& each) { return each.is_number() && each > 1e-30; };
  if (!divisors.is_array() || divisors.size() != rotary.frequencies.size() ||
      !std::all_of(divisors.begin(), divisors.end(), is_positive))
    throw rope.invalid("short_factor", "a positive number for each pair that turns");
  for (std::size_t i = 0; i < divisors.size(); ++i)
    rotary.frequencies[i] /= divisors[i].get<float>();
  rotary.magnitude = static_cast<float>(rope.positive(
      "attention_factor", std::sqrt(1 + std::log(std::max(factor, 1.0)) / std::log(context))));
  rope.ignore({"long_factor"});
  a.n_ctx = static_cast<Index>(std::clamp(context, 1.0, static_cast<double>(a.n_ctx)));
}

void stretch(JsonReader& config, JsonReader& rope, double base, Rotary& rotary, Architecture& a) {
  const char* type_key = rope.find("rope_type") != nullptr ? "rope_type" : "type";
  const std::string type = rope.text(type_key, "default");
  rope.ignore({"type"});
  const double context = original_context(config, rope, a);
  const auto factor = [&] {
    return rope.positive("factor", static_cast<double>(a.n_ctx) / context);
  };
  // The first Phi-3 configs called LongRoPE "su" or "yarn".
  if (type == "longrope" || ((type == "su" || type == "yarn") && rope.has("short_factor"))) {
    stretch_like_longrope(rope, context, factor(), rotary, a);
  } else if (type == "yarn") {
    stretch_like_yarn(rope, base, context, factor(), rotary);
  } else if (type == "linear") {
    const auto divisor = static_cast<float>(rope.positive("factor"));
    for (float& frequency : rotary.frequencies) frequency /= divisor;
  } else if (type == "llama3") {
    stretch_like_llama3(rotary.frequencies, rope.positive("factor"),
                        rope.positive("low_freq_factor"), rope.positive("high_freq_factor"),
                        context);
  } else if (type != "default") {
    throw rope.unsupported(type_key, "the rotary types default, linear, llama3, yarn and longrope");
  }
  for (const std::string& key : rope.unread()) throw rope.unsupported(key);
}

Rotary rotary_from(JsonReader& config, JsonReader rope, RotaryDefaults usual, Architecture& a) {
  const double base = rope.positive("rope_theta", usual.base);
  const double fraction = rope.positive("partial_rotary_factor", usual.fraction);
  const auto dimensions =
      static_cast<Index>(static_cast<double>(a.d_head) * std::min(fraction, 2.0));
  if (dimensions % 2 != 0 || dimensions > a.d_head) {
    throw Error(config.source(),
                "rotary positions would turn " + std::to_string(dimensions) + " of a head's " +
                    std::to_string(a.d_head) + " dimensions",
                "Check partial_rotary_factor: they turn in pairs");
  }
  Rotary rotary{rotary_frequencies(base, dimensions)};
  stretch(config, rope, base, rotary, a);
  return rotary;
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

Rotary read_rotary(JsonReader& config, RotaryDefaults usual, Architecture& a) {
  usual.base = config.positive("rope_theta", config.positive("rotary_emb_base", usual.base));
  usual.fraction =
      config.positive("partial_rotary_factor", config.positive("rotary_pct", usual.fraction));
  const JsonReader newer = config.section_or_empty("rope_parameters");
  const std::optional<JsonReader> older = config.section("rope_scaling");
  if (older) usual.base = newer.positive("rope_theta", usual.base);
  return rotary_from(config, older.value_or(newer), usual, a);
}

void read_rotary_by_window(JsonReader& config, double full_base, std::optional<double> sliding_base,
                           Architecture& a) {
  const JsonReader both = config.section_or_empty("rope_parameters");
  // Settings that are not divided by the kind of layer are those of the full layers.
  const bool is_divided = both.has("full_attention") || both.has("sliding_attention");
  const JsonReader newer = is_divided ? both.section_or_empty("full_attention") : both;
  full_base = newer.positive("rope_theta", config.positive("rope_theta", full_base));
  const Rotary full =
      rotary_from(config, config.section("rope_scaling").value_or(newer), {full_base}, a);
  const Rotary sliding =
      rotary_from(config, both.section_or_empty("sliding_attention"),
                  {config.positive("rope_local_base_freq", sliding_base.value_or(full_base))}, a);
  a.positions = Positions::Rotary;
  for (LayerAttention& layer : a.attention) layer.rotary = layer.window > 0 ? sliding : full;
}

void lay_rotary_over(Json& config, const Json& overlay) {
  const auto lay = [&](std::initializer_list<const char*> older_keys, const char* path) {
    const Json::json_pointer place(path);
    for (const char* key : older_keys) {
      if (overlay.contains(key) && config.contains(place)) config[place] = overlay[key];
    }
  };
  for (const char* path : {"/rope_theta", "/rope_parameters/rope_theta", "/rope_scaling/rope_theta",
                           "/rope_parameters/full_attention/rope_theta"})
    lay({"rotary_base", "rotary_emb_base", "rope_theta"}, path);
  for (const char* path : {"/partial_rotary_factor", "/rope_parameters/partial_rotary_factor"})
    lay({"rotary_pct", "partial_rotary_factor"}, path);
  // OLMo 3 has one base for both kinds of layer.
  lay({config.value("model_type", Json()) == "olmo3" ? "rope_theta" : "rope_local_base_freq"},
      "/rope_parameters/sliding_attention/rope_theta");
}

std::string note_on_rotary_conflict(const Json& config) {
  const Json newer = config.value("rope_parameters", Json());
  const Json older = config.value("rope_scaling", Json());
  if (!newer.contains("rope_theta")) return {};
  if (older.is_object() && !older.contains("rope_theta")) {
    return "The stretching in rope_scaling is used with the rope_theta in rope_parameters. "
           "transformers 5 takes its default base unless rope_scaling has a rope_theta too.";
  }
  const Json outer = config.value("rope_theta", Json());
  if (older.is_object() || outer.is_null() || outer == newer["rope_theta"]) return {};
  return "The config gives two values of rope_theta. That in rope_parameters is used, as in "
         "transformers 5.";
}

void set_rotary(Architecture& a, const Rotary& rotary) {
  a.positions = Positions::Rotary;
  a.attention.resize(a.n_layers);
  for (LayerAttention& layer : a.attention) layer.rotary = rotary;
}

}  // namespace residua::families
