#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/core/types.h"

namespace residua {

struct ByteRange {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
  bool operator==(const ByteRange&) const = default;
};

struct Token {
  TokenId id = 0;
  ByteRange range;  ///< In the text as the user gave it.
};

/// Text on its way through a tokenizer. Each byte knows which bytes of the user's text it came
/// from.
struct Piece {
  std::string_view text;
  std::span<const ByteRange> origins;

  std::size_t size() const { return text.size(); }
  Piece slice(std::size_t begin, std::size_t end) const {
    return {text.substr(begin, end - begin), origins.subspan(begin, end - begin)};
  }
  /// The piece must not be empty.
  ByteRange origin() const { return {origins.front().begin, origins.back().end}; }
};

/// Owns a piece that a step has rewritten.
class PieceBuilder {
 public:
  /// The user's own text, each byte its own origin.
  static PieceBuilder original(std::string_view text) {
    PieceBuilder out;
    out.text_ = text;
    out.origins_.reserve(text.size());
    for (std::uint32_t at = 0; at < text.size(); ++at) out.origins_.push_back({at, at + 1});
    return out;
  }

  /// `piece` after a prefix that stands for no text.
  static PieceBuilder prefixed(std::string_view prefix, Piece piece) {
    PieceBuilder out;
    out.append(prefix, {piece.origin().begin, piece.origin().begin});
    out.append(piece);
    return out;
  }

  void append(Piece piece) {
    text_ += piece.text;
    origins_.insert(origins_.end(), piece.origins.begin(), piece.origins.end());
  }
  void append(std::string_view text, ByteRange origin) {
    text_ += text;
    origins_.insert(origins_.end(), text.size(), origin);
  }

  Piece piece() const { return {text_, origins_}; }

 private:
  std::string text_;
  std::vector<ByteRange> origins_;
};

}  // namespace residua
