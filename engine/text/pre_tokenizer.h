#pragma once

#include <functional>
#include <vector>

#include "engine/core/json_reader.h"
#include "engine/text/piece.h"

namespace residua {

/// The `pre_tokenizer` stage of a tokenizer.json: cuts text into the words that merges stay within.
class PreTokenizer {
 public:
  using Sink = std::function<void(Piece)>;
  using Step = std::function<void(Piece, const Sink&)>;

  /// Appends a step, or a Sequence of them. An unknown step is refused by name.
  void add(JsonReader step);

  /// True if the vocabulary is spelled in GPT-2's alphabet of bytes.
  bool byte_level() const { return byte_level_; }

  /// `piece` must be valid UTF-8. No word is empty.
  void split(Piece piece, const Sink& on_word) const { split_from(0, piece, on_word); }

 private:
  void split_from(std::size_t step, Piece piece, const Sink& on_word) const;

  std::vector<Step> steps_;
  bool byte_level_ = false;
};

}  // namespace residua
