#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/core/json_reader.h"
#include "engine/text/piece.h"

struct pcre2_real_code_8;

namespace residua {

/// What a tokenizer step looks for: a literal, or a regular expression as `tokenizers` writes them.
class Pattern {
 public:
  static Pattern literal(std::string text);
  static Pattern regex(std::string_view expression, const std::string& source);
  /// From a step's `"pattern": {"String" or "Regex": ...}`.
  static Pattern read(JsonReader& step);

  /// The matches that are not empty, in order. `text` must be valid UTF-8.
  std::vector<ByteRange> find_all(std::string_view text) const;

  /// `piece` with every match replaced.
  PieceBuilder replace(Piece piece, std::string_view replacement) const;

 private:
  std::string literal_;
  std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace residua
