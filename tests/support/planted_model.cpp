#include "engine/core/random.h"
#include "tests/support/fixtures.h"

namespace residua::test {

fs::path Sandbox::planted_model() {
  // The stream has a slot for each of: the token, the position, the previous token and the output.
  constexpr Index kTokens = 16;
  constexpr Index kPositions = 24;
  constexpr Index kPrevious = kTokens + kPositions;
  constexpr Index kOutput = kPrevious + kTokens;
  constexpr Index kWidth = kOutput + kTokens;
  constexpr Index kHead = kPositions;
  Arrays arrays;
  const auto add = [&](const std::string& name, const std::vector<Index>& shape) {
    arrays[name] = {shape,
                    std::vector<float>((shape.size() == 3 ? shape[2] : 1) * shape[0] * shape[1])};
  };
  const auto diagonal = [&](const std::string& name, Index head, Index row, Index col, Index count,
                            float value) {
    Array& array = arrays.at(name);
    const Index cols = array.shape.back();
    for (Index i = 0; i < count; ++i)
      array.values[head * kWidth * kHead + (row + i) * cols + col + i] = value;
  };
  add("embed.W_E", {kTokens, kWidth});
  add("pos_embed.W_pos", {kPositions, kWidth});
  add("unembed.W_U", {kWidth, kTokens});
  diagonal("embed.W_E", 0, 0, 0, kTokens, 1);
  diagonal("pos_embed.W_pos", 0, 0, kTokens, kPositions, 1);
  diagonal("unembed.W_U", 0, kOutput, 0, kTokens, 10);

  Random random(0);
  for (const Index layer : {0, 1}) {
    for (const char letter : {'Q', 'K', 'V', 'O'}) {
      const std::string name = "blocks." + std::to_string(layer) + ".attn.W_" + letter;
      add(name, {2, letter == 'O' ? kHead : kWidth, letter == 'O' ? kWidth : kHead});
      for (Index i = 0; i < kWidth * kHead; ++i)
        arrays[name].values[layer * kWidth * kHead + i] = random.uniform(-0.02F, 0.02F);
    }
  }
  diagonal("blocks.0.attn.W_Q", 1, kTokens + 1, 0, kPositions - 1, 100);
  diagonal("blocks.0.attn.W_K", 1, kTokens, 0, kPositions, 1);
  diagonal("blocks.0.attn.W_V", 1, 0, 0, kTokens, 1);
  diagonal("blocks.0.attn.W_O", 1, 0, kPrevious, kTokens, 1);
  diagonal("blocks.1.attn.W_Q", 0, 0, 0, kTokens, 100);
  diagonal("blocks.1.attn.W_K", 0, kPrevious, 0, kTokens, 1);
  diagonal("blocks.1.attn.W_V", 0, 0, 0, kTokens, 1);
  diagonal("blocks.1.attn.W_O", 0, 0, kOutput, kTokens, 1);

  fs::path model =
      file("config.json", R"({"residua_format": 1, "normalization_type": null, "bos_token_id": 0})")
          .parent_path();
  write_arrays(model / "model.safetensors", arrays);
  return model;
}

}  // namespace residua::test
