#pragma once

#include "engine/paths/logit_paths.h"
#include "ui/charts/ranked_lists.h"
#include "ui/figures/command_line.h"
#include "ui/figures/text_figures.h"

namespace residua::ui {

/// A result, and if there are interventions, the same without them.
template <class Result>
struct Compared {
  Result now;
  std::optional<Result> before;
};

/// What a figure of a prompt's paths is made from, and how to ask for it again.
struct PathSource {
  std::shared_ptr<const FoldedModel> weights;
  TokenFlowPtr flow;  ///< Of a traced run.

  const LabelledRun& run() const { return *flow->run(); }
  Trace trace() const { return {*weights, run()}; }

  template <class Analysis>
  auto compared(Analysis analysis) const {
    Compared<decltype(analysis(trace()))> both{analysis(trace())};
    if (run().before) both.before = analysis(Trace(*weights, *run().before));
    return both;
  }

  /// With no `token`: the prompt's next, or at its end the likeliest with no interventions.
  Answer answer_at(Index position, std::optional<TokenId> token,
                   std::optional<TokenId> versus) const;

  CommandLine command(const char* name) const;
  CommandLine command(const char* name, const Answer& answer) const;
  Caption caption(const QString& title, const QString& file_stem, const CommandLine& line) const;

  QString label(TokenId token) const;
  /// "“·Mary” − “·John” after “·to” (14)"
  QString describe(const Answer& answer) const;
};

/// "Head 9.9", "MLP 10", "Attention biases"
QString title_of(const Component& component);

/// A breakdown's row. Its head, if it is one, leads to `target`'s head as a partner, else to
/// itself.
ListRow part_row(const Part& part, const Breakdown* before, std::optional<HeadId> reader = {});
/// The parts that are largest in size, then the others together, the remainder and the total.
RankedList breakdown_list(const QString& title, const Breakdown& now, const Breakdown* before,
                          Index top, std::optional<HeadId> reader = {});
/// A row for every part, the remainder and the total: `of`, name, value, and any value before.
void write_breakdown(CsvWriter& csv, const char* of, const Breakdown& now, const Breakdown* before);
/// "remainder 0.0001"
QString remainder_text(float remainder);

}  // namespace residua::ui
