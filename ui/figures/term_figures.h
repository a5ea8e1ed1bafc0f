#pragma once

#include "engine/paths/terms.h"
#include "ui/figures/path_source.h"

namespace residua::ui {

enum class TermSplit { Order, Layer, Side };

inline constexpr std::array kTermSplits{TermSplit::Order, TermSplit::Layer, TermSplit::Side};
/// "order", "layer" or "qk".
const char* key_of(TermSplit split);

constexpr Index kTermWindow = 128;
constexpr Index kTermTokens = 512;

/// With the interventions of `request`, and if there are any, without.
Compared<Terms> compared_terms(const std::shared_ptr<const Model>& model, TermsRequest request,
                               TermSplit split, const Task& task);

/// `line` is the command, but for the split.
FigurePtr terms_figure(const Compared<Terms>& terms, TermSplit split, CommandLine line,
                       const Provenance& provenance);

}  // namespace residua::ui
