#pragma once

#include <span>

#include "engine/checkpoint/families/family.h"

namespace residua::families {

/// How a model of the Llama family stores its tensors.
struct LlamaLayout {
  bool tied = false;
  bool qkv_bias = false;
  bool o_bias = false;
  bool mlp_bias = false;
  bool fused = false;     ///< Queries, keys and values are one matrix, and so are the MLP's inputs.
  float gain_offset = 0;  ///< Gemma stores each gain less one.
};

/// A model type that has Llama's tensor names, with transformers' defaults for it.
struct LlamaVariant {
  const char* model_type;
  const char* name;
  /// Reads what sets it apart, its positions included, once the sizes have been read.
  void (*read)(JsonReader& config, Architecture& a, LlamaLayout& layout);
  double epsilon = 1e-6;
  bool tied = false;
};

std::span<const LlamaVariant> llama_variants();

}  // namespace residua::families
