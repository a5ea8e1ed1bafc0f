#pragma once

#include <map>

#include "engine/core/estimate.h"
#include "engine/core/types.h"

namespace residua {

/// Estimates what share of the tokens at one level of activation fit a hypothesis. Tokens that were
/// chosen for their strength count only for themselves. Those drawn at random stand for the rest.
class PrecisionTally {
 public:
  /// A token that is given again is ignored, so give the chosen ones first.
  void add(Index window, Index position, bool fits, bool is_random);

  Index seen() const { return std::ssize(tokens_); }
  Index fitting() const;
  /// Among all `total` tokens at the level. It is exact if all were seen, and NaN if none was.
  Estimate precision(Index total) const;

 private:
  struct Token {
    bool fits = false;
    bool is_random = false;
  };

  std::map<std::pair<Index, Index>, Token> tokens_;  // by window and position
};

}  // namespace residua
