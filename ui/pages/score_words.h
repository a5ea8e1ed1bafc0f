#pragma once

#include <QString>

#include "engine/model/head_scores.h"

namespace residua::ui {

/// A sentence that says what a head score measures.
inline QString explanation_of(HeadScore score) {
  switch (score) {
    case HeadScore::Induction:
      return "The score is the mean attention to the token that followed the current token last "
             "time.";
    case HeadScore::PreviousToken:
      return "The score is the mean attention to the previous position.";
    case HeadScore::DuplicateToken:
      return "The score is the mean attention to the current token's earlier occurrence.";
    case HeadScore::FirstToken:
      return "The score is the mean attention to position 0, where idle heads rest.";
    case HeadScore::Entropy:
      return "The entropy, in nats, says how widely a head spreads its attention.";
  }
  return {};
}

}  // namespace residua::ui
