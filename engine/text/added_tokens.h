#pragma once

#include <array>
#include <functional>
#include <map>
#include <set>
#include <string>

#include "engine/text/piece.h"

namespace residua {

/// Tokens that are cut out of the text whole, before any merging: leftmost first, then longest.
class AddedTokens {
 public:
  struct Entry {
    TokenId id = 0;
    bool lstrip = false;  ///< Takes the whitespace before it along.
    bool rstrip = false;
    bool single_word = false;
  };

  void add(const std::string& content, Entry entry);

  /// Appends the tokens that it finds to `out`, and hands the text between them to `on_text`.
  void split(Piece piece, std::vector<Token>& out, const std::function<void(Piece)>& on_text) const;

 private:
  std::map<std::string, Entry, std::less<>> entries_;
  /// By first byte, longest first.
  std::array<std::set<std::size_t, std::greater<>>, 256> lengths_;
};

}  // namespace residua
