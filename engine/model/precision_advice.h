#pragma once

#include <optional>

#include "engine/model/model.h"

namespace residua {

struct PrecisionAdvice {
  Precision precision;  ///< The checkpoint's own.
  std::string cost;     ///< Of the precision in use, in whole sentences.
};

/// For a 16-bit checkpoint on a GPU that widens its weights at every pass. Otherwise nothing.
std::optional<PrecisionAdvice> precision_advice(const Model& model);

}  // namespace residua
