#pragma once

#include "engine/circuits/bigrams.h"
#include "engine/circuits/head_structure.h"
#include "ui/figures/weights_source.h"

namespace residua::ui {

FigurePtr trigram_lists(const WeightsSource& from, const TrigramRequest& request, Side side,
                        TokenId token, const SkipTrigrams& table);

/// A source's destinations against its outs, with their counts if there is a corpus.
FigurePtr bug_grid(const WeightsSource& from, const TrigramRequest& request, TokenId source,
                   const SkipTrigrams& table);

FigurePtr largest_entry_lists(const WeightsSource& from, const TrigramRequest& request,
                              const LargestEntries& entries);

FigurePtr token_heatmap(const WeightsSource& from, const TrigramRequest& request, bool of_ov,
                        std::span<const TokenId> tokens, std::vector<float> values);

FigurePtr bigram_lists(const WeightsSource& from, TokenId token, Embedding embedding,
                       const Bigrams& table);
/// Throws unless the corpus has the token.
FigurePtr bigram_comparison(const WeightsSource& from, TokenId token, Embedding embedding,
                            const Bigrams& table);

FigurePtr position_heatmap(const WeightsSource& from, HeadId head,
                           const PositionalPreference& preference);
FigurePtr offset_plot(const WeightsSource& from, HeadId head,
                      const PositionalPreference& preference);

FigurePtr singular_lists(const WeightsSource& from, const HeadCircuit& circuit, bool of_ov,
                         const std::vector<SingularDirection>& directions);

}  // namespace residua::ui
