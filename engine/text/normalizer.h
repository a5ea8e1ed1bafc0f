#pragma once

#include <functional>
#include <vector>

#include "engine/core/json_reader.h"
#include "engine/text/piece.h"

namespace residua {

/// The `normalizer` stage of a tokenizer.json. By default it changes nothing.
class Normalizer {
 public:
  /// Appends a step, or a Sequence of them. An unknown step is refused by name.
  void add(JsonReader step);

  /// `piece` must be valid UTF-8.
  PieceBuilder apply(Piece piece) const;

 private:
  std::vector<std::function<PieceBuilder(Piece)>> steps_;
};

/// The longest text that a step may insert, and the most steps in a stage.
constexpr std::size_t kMaxInsertedBytes = 16;
constexpr std::size_t kMaxSteps = 32;

}  // namespace residua
