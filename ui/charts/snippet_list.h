#pragma once

#include <set>

#include "engine/units/index/index.h"
#include "ui/charts/figure.h"

namespace residua::ui {

struct SnippetSection {
  QString title;
  std::vector<Snippet> snippets;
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
