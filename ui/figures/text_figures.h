#pragma once

#include "ui/charts/token_text.h"
#include "ui/figures/labelled_run.h"

namespace residua::ui {

/// A run's tokens flowed into lines, with that run.
class TokenFlow : public TokenLayout {
 public:
  explicit TokenFlow(RunPtr run);

  const RunPtr& run() const { return run_; }

 private:
  RunPtr run_;
};

using TokenFlowPtr = std::shared_ptr<const TokenFlow>;

/// The prompt shaded on the signed scale. Tokens past the end of `values` have none.
FigurePtr signed_text(const TokenFlowPtr& flow, Caption caption, const QString& quantity,
                      std::vector<float> values, std::optional<Index> marked = {});

/// Only the tokens, to choose from.
FigurePtr plain_text(const TokenFlowPtr& flow);

}  // namespace residua::ui
