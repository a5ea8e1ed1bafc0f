#include "engine/checkpoint/families/family.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/core/strings.h"

namespace residua::families {

const std::vector<Family>& all_families() {
  static const std::vector all{gpt2(),  gpt_neo(),          gpt_neox(),
                               llama(), transformer_lens(), transformer_bridge()};
  return all;
}

Index read_size(JsonReader& config, const std::string& key, std::optional<Index> fallback,
                Index limit) {
  const Index size = config.integer(key, fallback);
  if (size < 1 || size > limit) throw config.invalid(key, "from 1 to " + grouped(limit));
  return size;
}

Index read_layer_count(JsonReader& config, const std::string& key) {
  const Index count = config.integer(key);
  if (count < 0 || count > kMaxLayers)
    throw config.invalid(key, "from 0 to " + grouped(kMaxLayers));
  return count;
}

Index even_head_size(JsonReader& config, const std::string& heads_key, const Architecture& a) {
  if (a.d_model % a.n_heads == 0) return a.d_model / a.n_heads;
  throw config.invalid(heads_key, fmt::format("a divisor of the model's width, {}", a.d_model));
}

Index read_kv_heads(JsonReader& config, const std::string& key, const Architecture& a) {
  const Index count = read_size(config, key, a.n_heads);
  if (a.n_heads % count == 0) return count;
  throw config.invalid(key, fmt::format("a divisor of the number of heads, {}", a.n_heads));
}

Activation read_activation(JsonReader& config, const std::string& key,
                           const std::string& fallback) {
  static const std::map<std::string, Activation> known{{"gelu", Activation::Gelu},
                                                       {"gelu_python", Activation::Gelu},
                                                       {"gelu_new", Activation::GeluTanh},
                                                       {"gelu_fast", Activation::GeluTanh},
                                                       {"gelu_pytorch_tanh", Activation::GeluTanh},
                                                       {"relu", Activation::Relu},
                                                       {"silu", Activation::Silu},
                                                       {"swish", Activation::Silu}};
  const auto found = known.find(config.text(key, fallback));
  if (found != known.end()) return found->second;
  throw config.unsupported(key, "GELU, ReLU and SiLU, and SoLU in TransformerLens's models");
}

float read_epsilon(JsonReader& config, const std::string& key, double fallback) {
  const double epsilon = config.number(key, fallback);
  if (epsilon < 0 || epsilon > 1) throw config.invalid(key, "from 0 to 1");
  return static_cast<float>(epsilon);
}

void set_attention_scale(Architecture& a, std::optional<double> scale, bool by_layer) {
  const double base = scale.value_or(1 / std::sqrt(a.d_head));
  a.attention.resize(a.n_layers);
  for (Index layer = 0; layer < a.n_layers; ++layer) {
    a.attention[layer].scale =
        static_cast<float>(base / static_cast<double>(by_layer ? layer + 1 : 1));
  }
}

void set_windows(JsonReader& config, const std::string& key, const char* global, const char* local,
                 Index window, Architecture& a) {
  const std::vector<std::string> kinds = config.texts(key);
  if (std::ssize(kinds) != a.n_layers) {
    throw config.invalid(
        key, fmt::format("a list with an entry for each of {}", counted(a.n_layers, "layer")));
  }
  for (Index layer = 0; layer < a.n_layers; ++layer) {
    if (kinds[layer] != global && kinds[layer] != local) {
      throw config.unsupported(key, fmt::format("{} and {}", global, local));
    }
    if (kinds[layer] == local && window < 1) {
      throw config.invalid(key, fmt::format("all {}, since the config gives no window", global));
    }
    a.attention[layer].window = kinds[layer] == local ? window : 0;
  }
}

void infer(Json& config, const char* key, const Json& value) {
  if (!config.contains(key)) config[key] = value;
}

void infer_size(Json& config, const char* key, const TensorMap& tensors, const std::string& name,
                std::size_t axis) {
  const auto found = tensors.find(name);
  if (found != tensors.end() && axis < found->second.shape.size()) {
    infer(config, key, found->second.shape[axis]);
  }
}

Index count_layers(const TensorMap& tensors, const std::string& prefix) {
  Index count = 0;
  for (const auto& [name, tensor] : tensors) {
    if (!name.starts_with(prefix + ".")) continue;
    const std::string rest = name.substr(prefix.size() + 1);
    const auto layer = parse_index(rest.substr(0, rest.find('.')));
    if (layer) count = std::max(count, std::min(*layer, kMaxLayers) + 1);
  }
  return count;
}

Question activation_question(const std::string& key, const std::string& usual) {
  return {key, "MLP activation", {R"("gelu_new")", R"("gelu")", R"("relu")", R"("silu")"}, usual};
}

Question epsilon_question(const std::string& key, const std::string& usual) {
  return {key, "Epsilon of the norms", {}, usual};
}

Question heads_question(const std::string& key) { return {key, "Heads in a layer"}; }

Question context_question(const std::string& key) { return {key, "Longest context"}; }

}  // namespace residua::families
