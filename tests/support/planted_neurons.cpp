#include "tests/support/fixtures.h"

namespace residua::test {

fs::path Sandbox::planted_neurons() {
  // The stream has a slot for each token, and one for each token's logit. Attention does nothing.
  constexpr Index kTokens = 32;
  constexpr Index kWidth = 2 * kTokens;
  constexpr Index kNeurons = 4;
  Arrays arrays;
  const auto add = [&](const std::string& name, const std::vector<Index>& shape) {
    arrays[name] = {shape,
                    std::vector<float>((shape.size() == 3 ? shape[2] : 1) * shape[0] * shape[1])};
  };
  const auto set = [&](const std::string& name, Index row, Index col, float value) {
    Array& array = arrays.at(name);
    array.values[row * array.shape.back() + col] = value;
  };
  add("embed.W_E", {kTokens, kWidth});
  add("pos_embed.W_pos", {128, kWidth});
  add("unembed.W_U", {kWidth, kTokens});
  for (Index token = 0; token < kTokens; ++token) {
    set("embed.W_E", token, token, 1);
    set("unembed.W_U", kTokens + token, token, 1);
  }
  for (const std::string block : {"blocks.0.", "blocks.1."}) {
    for (const char* name : {"attn.W_Q", "attn.W_K", "attn.W_V"}) add(block + name, {1, kWidth, 2});
    add(block + "attn.W_O", {1, 2, kWidth});
    add(block + "mlp.W_in", {kWidth, kNeurons});
    add(block + "mlp.W_out", {kNeurons, kWidth});
  }
  set("blocks.0.mlp.W_in", 0, 0, 100);
  set("blocks.0.mlp.W_in", 7, 0, 5);
  set("blocks.0.mlp.W_in", 8, 0, 1);
  set("blocks.0.mlp.W_in", 7, 1, 2);
  set("blocks.0.mlp.W_in", 8, 1, 0.4F);
  set("blocks.0.mlp.W_in", 9, 2, 3);
  set("blocks.0.mlp.W_out", 0, kTokens + 11, 1);
  set("blocks.1.mlp.W_in", kTokens + 11, 2, 1);
  set("blocks.1.mlp.W_in", 12, 2, 0.75F);

  fs::path model =
      file(
          "config.json",
          R"({"residua_format": 1, "normalization_type": null, "act_fn": "relu", "bos_token_id": 0})")
          .parent_path();
  write_arrays(model / "model.safetensors", arrays);
  return model;
}

}  // namespace residua::test
