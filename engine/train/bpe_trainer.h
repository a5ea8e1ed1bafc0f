#pragma once

#include "engine/core/json.h"
#include "engine/corpus/corpus.h"

namespace residua::train {

constexpr const char* kStartToken = "<|start|>";

/// A byte-level BPE with GPT-2's splitting, as a tokenizer.json, from the corpus's first 16 MB.
/// Token 0 is the start token. It has fewer than `size` tokens if no pair is left that occurs
/// twice.
Json train_bpe(const CorpusRequest& corpus, Index size, const Task& task = {});

}  // namespace residua::train
