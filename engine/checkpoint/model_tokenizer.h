#pragma once

#include "engine/core/files.h"
#include "engine/core/json_reader.h"
#include "engine/core/task.h"
#include "engine/text/vocabulary.h"

namespace residua {

/// Where a model's tokenizer may be. Failing these, it is the one that its config names.
struct TokenizerSearch {
  std::string named;  ///< By the user. It must open.
  std::vector<fs::path> folders;

  bool has_own() const;
};

struct ModelTokenizer {
  Vocabulary vocabulary;
  fs::path path;  ///< Empty if there is no tokenizer.
  std::vector<std::string> notes;
};

/// A model's own tokenizer that cannot be read, or is too large for it, is only noted: the text
/// that needs it is refused later. With no `size`, the vocabulary is as large as the tokenizer.
ModelTokenizer open_tokenizer(const TokenizerSearch& search, const JsonReader& config,
                              std::optional<Index> configured_start, std::optional<Index> size,
                              const Task& task);

}  // namespace residua
