#pragma once

#include "engine/model/model.h"

namespace residua::test {

/// GPT-2's form, at any size.
Architecture gpt2_shaped(Index layers, Index heads, Index d_head, Index vocabulary);
/// Llama 3's, with four query heads to a key head. Its 8B model has 32 layers of 32 heads of 128.
Architecture llama_shaped(Index layers, Index heads, Index d_head, Index vocabulary);

/// The same seeded weights on any backend, gains and biases included. They go through the real
/// loader, and lie as a checkpoint's would: transposed, untied and without biases if it is rotary.
std::shared_ptr<const Model> random_model(const Architecture& architecture,
                                          const std::shared_ptr<Backend>& backend,
                                          DType type = DType::F32);

/// Drawn evenly from the vocabulary.
std::vector<TokenId> some_ids(Index count, Index vocabulary, std::uint64_t seed = 0);

}  // namespace residua::test
