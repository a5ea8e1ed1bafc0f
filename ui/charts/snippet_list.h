#pragma once

#include <cmath>
#include <functional>
#include <set>

#include "ui/charts/figure.h"

namespace residua::ui {

/// A stretch of text, with activations on some or all of it and one token marked.
struct ShadedSnippet {
  std::vector<TokenId> ids;
  std::vector<float> activations;
  Index first = 0;  ///< The position of the first activation.
  Index marked = 0;
  std::string source;
  Index offset = 0;  ///< Tokens of the source before it.

  /// NaN where there is none.
  float at(Index position) const {
    return position >= first && position - first < std::ssize(activations)
               ? activations[position - first]
               : NAN;
  }
};

struct SnippetSection {
  QString title;
  std::vector<ShadedSnippet> snippets;
  float largest = 1;  ///< The activation of the full shade.
  QString if_empty = "None";
};

struct SnippetList {
  std::vector<SnippetSection> sections;
  std::function<std::string(TokenId)> text_of;
  bool has_start_token = true;  ///< It is never shaded: its activations are of another order.
  bool is_signed = false;
  /// These, counted through all sections, show their whole window. The rest take one line each,
  /// with their marked tokens one above the other.
  std::set<Index> expanded;
};

/// Text shaded red by activation, and blue below zero if it is signed.
FigurePtr snippet_list(Caption caption, SnippetList list);

/// Of an activation that is this share of the largest.
QColor activation_shade(float share, const Theme& theme);
/// The snippet that a part of that figure belongs to.
Index snippet_of(const Target& target);

}  // namespace residua::ui
