#pragma once

#include "engine/circuits/skip_trigrams.h"
#include "ui/charts/ranked_lists.h"
#include "ui/charts/signed_heatmap.h"
#include "ui/figures/command_line.h"

namespace residua::ui {

/// False if another token has the same bytes, or a shell could not pass them.
bool can_be_typed(const Vocabulary& vocabulary, TokenId id);

/// What a figure of a model's weights is made from, and how to ask for it again.
struct WeightsSource {
  std::shared_ptr<const FoldedModel> model;
  OpenRequest opened_as;
  std::uint64_t seed = 0;
  std::shared_ptr<const TokenCorpus> corpus;  ///< May be null.

  CommandLine command(const char* name) const;
  CommandLine command(const char* name, const HeadCircuit& circuit) const;
  CommandLine command(const char* name, const TrigramRequest& request) const;
  CommandLine& add_token(CommandLine& line, const char* option, TokenId id) const;
  CommandLine& add_corpus(CommandLine& line) const;
  Caption caption(const QString& title, const QString& file_stem, const CommandLine& line) const;

  QString label(Index token) const;
  RankedList token_list(const QString& title, const std::vector<TokenValue>& tokens) const;
  HeatmapAxis token_axis(const QString& title, std::span<const TokenId> tokens) const;
  /// "head 5.1, keys through 4.11, mlp0 vectors"
  QString describe(const HeadCircuit& circuit) const;
};

}  // namespace residua::ui
