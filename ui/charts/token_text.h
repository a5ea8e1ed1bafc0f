#pragma once

#include <mutex>
#include <vector>

#include "ui/charts/color_scale.h"
#include "ui/charts/figure.h"
#include "ui/figures/labelled_run.h"

namespace residua::ui {

/// A prompt's tokens flowed into lines. It remembers their widths, so that the figures which follow
/// the pointer can share them.
class TokenFlow {
 public:
  struct Token {
    TokenId id = 0;
    std::string text;
    QString label;
  };

  explicit TokenFlow(RunPtr run);
  explicit TokenFlow(std::vector<Token> tokens) : tokens_(std::move(tokens)) {}

  /// Null if it was made from tokens alone.
  const RunPtr& run() const { return run_; }
  const std::vector<Token>& tokens() const { return tokens_; }
  std::vector<QRectF> boxes(double width) const;
  /// Looks up the fonts, which for an unusual script takes a while. Any thread may do it.
  const std::vector<double>& widths() const;

 private:
  RunPtr run_;
  std::vector<Token> tokens_;
  mutable std::once_flag measured_;
  mutable std::vector<double> widths_;
};

using TokenFlowPtr = std::shared_ptr<const TokenFlow>;

struct AttentionText {
  enum class Direction {
    Outgoing,  ///< Where the focus looks.
    Incoming,  ///< Who looks at the focus.
  };

  Index focus = 0;
  Direction direction = Direction::Outgoing;
  std::optional<HeadId> isolated;  ///< Shown alone, in the colour that it has among the rest.
  ColorScale::Curve curve = ColorScale::Curve::Linear;
  std::vector<Index> colors;  ///< Of `Theme::series`, for each head. By default they go in turn.
};

/// The prompt shaded by one token's attention. Each of the heads has a band in its own colour.
FigurePtr attention_text(const TokenFlowPtr& flow, const PatternsPtr& patterns,
                         const AttentionText& view);

/// The prompt shaded on the signed scale. Tokens past the end of `values` have none.
FigurePtr signed_text(const TokenFlowPtr& flow, Caption caption, const QString& quantity,
                      std::vector<float> values, std::optional<Index> marked = {});

/// Only the tokens, to choose from.
FigurePtr plain_text(const TokenFlowPtr& flow);

/// The prompt shaded by each token's loss.
FigurePtr loss_text(const TokenFlowPtr& flow);

}  // namespace residua::ui
