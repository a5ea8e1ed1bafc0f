#include "ui/charts/token_text.h"

#include <QPainter>
#include <limits>

#include "engine/core/strings.h"
#include "ui/charts/painting.h"
#include "ui/charts/stored_figures.h"
#include "ui/figures/command_line.h"

namespace residua::ui {
namespace {

constexpr int kTokenSize = 13;
constexpr double kBoxHeight = 22;
constexpr double kLinePitch = 26;
constexpr double kPadding = 2;
constexpr double kMargin = 3;
constexpr double kLegendRow = 20;
constexpr double kLegendItem = 190;
constexpr Index kLongestLabel = 24;

/// One value for each token; NaN where there is none.
struct Shading {
  QString name;
  Index color = 0;  ///< Of `Theme::series`.
  std::vector<float> values;
  float largest = 1;
  bool is_signed = false;
};

class TokenText final : public Figure {
 public:
  struct Content {
    TokenFlowPtr flow;
    QString quantity;  ///< Empty if the shadings mean nothing.
    std::vector<Shading> shadings;
    std::optional<Index> focus;
    bool targets_keys = false;
    ColorScale::Curve curve = ColorScale::Curve::Linear;
  };

  TokenText(Caption caption, Content content)
      : Figure(std::move(caption)),
        content_(std::move(content)),
        tokens_(content_.flow->tokens()) {}

  QSizeF natural_size() const override {
    return {640, height_for({.theme = Theme::light(), .size = {640, 0}, .exported = true})};
  }

  double height_for(const Frame& frame) const override {
    const Index rows =
        frame.exported ? ceil_div(std::ssize(content_.shadings), legend_columns(frame)) : 0;
    return boxes(frame).back().bottom() + kMargin +
           (rows > 0 ? 10 + static_cast<double>(rows) * kLegendRow : 0);
  }

  void paint(QPainter& painter, const Frame& page) const override {
    const Frame frame = shrink_to_fit(painter, *this, page);
    const std::vector<QRectF> all = boxes(frame);
    painter.setFont(token_font(kTokenSize));
    const QRectF visible = painter.hasClipping() ? painter.clipBoundingRect() : QRectF();
    for (Index i = 0; i < std::ssize(tokens_); ++i) {
      if (visible.isNull() || visible.intersects(all[i]))
        paint_token(painter, i, all[i], frame.theme);
    }
    if (content_.focus) {
      painter.setPen(QPen(frame.theme.text, 1.25));
      painter.setBrush(Qt::NoBrush);
      painter.drawRect(all[*content_.focus]);
    }
    if (frame.exported) paint_legend(painter, all.back().bottom() + 10, frame);
  }

  std::optional<Target> target_at(QPointF point, const Frame& frame) const override {
    const std::vector<QRectF> all = boxes(frame);
    // The gaps count too, so that the shading does not flicker between tokens.
    const auto found = std::ranges::find_if(
        all, [&](const QRectF& box) { return box.adjusted(-1, -2, 1, 2).contains(point); });
    return found == all.end() ? std::nullopt : std::optional(target_of(found - all.begin()));
  }

  QRectF outline(const Target& target, const Frame& frame) const override {
    const auto position = position_of(target);
    return position && *position < std::ssize(tokens_) ? boxes(frame)[*position] : QRectF();
  }

  QString describe(const Target& target) const override {
    const Index position = *position_of(target);
    QString text = named(position) + QString("   id %1").arg(tokens_[position].id);
    for (const Shading& shading : content_.shadings) {
      if (shading.name.isEmpty()) continue;
      if (!content_.focus || shading.is_signed) {
        text += "\n" + shading.name + "  " + decimal(shading.values[position], 4);
        continue;
      }
      // The shading follows the pointer, so the number worth giving is the strongest of it.
      const auto known = [](float value) { return std::isnan(value) ? -1 : value; };
      const auto strongest = std::ranges::max_element(shading.values, {}, known);
      text += "\n" + shading.name + (content_.targets_keys ? "  ←  " : "  →  ") +
              named(strongest - shading.values.begin()) + "  " + decimal(*strongest, 4);
    }
    return text;
  }

  std::optional<Target> step(const Target& from, QPoint direction,
                             const Frame& frame) const override {
    const Index last = std::ssize(tokens_) - 1;
    const Index position = std::min(position_of(from).value_or(last), last);
    if (direction.y() == 0) return target_of(std::clamp<Index>(position + direction.x(), 0, last));
    return target_at(boxes(frame)[position].center() + QPointF(0, direction.y() * kLinePitch),
                     frame);
  }

  void write_data(CsvWriter& csv) const override {
    for (const char* column : {"position", "id", "token"}) csv.add(column);
    for (const Shading& shading : content_.shadings) csv.add(shading.name.toLower().toStdString());
    csv.end_row();
    for (Index i = 0; i < std::ssize(tokens_); ++i) {
      csv.add(i);
      csv.add(Index{tokens_[i].id});
      csv.add(tokens_[i].text);
      for (const Shading& shading : content_.shadings) csv.add(shading.values[i]);
      csv.end_row();
    }
  }

  QJsonObject data() const override {
    const auto token_data = [](const TokenFlow::Token& each) {
      return QJsonObject{{"id", each.id}, {"bytes", token_bytes(each.text)}};
    };
    const auto shading_data = [](const Shading& each) {
      return QJsonObject{{"name", each.name},
                         {"color", qint64{each.color}},
                         {"values", packed(each.values)},
                         {"largest", each.largest},
                         {"signed", each.is_signed}};
    };
    return {{"kind", "text"},
            {"tokens", array_of(tokens_, token_data)},
            {"quantity", content_.quantity},
            {"shadings", array_of(content_.shadings, shading_data)},
            {"focus", or_null(content_.focus)},
            {"square_root", content_.curve == ColorScale::Curve::SquareRoot}};
  }

  std::optional<ColorRange> color_range() const override {
    if (content_.quantity.isEmpty()) return std::nullopt;
    return ColorRange{content_.quantity,
                      std::ranges::max_element(content_.shadings, {}, &Shading::largest)->largest};
  }

 private:
  QString named(Index position) const { return named_token(tokens_[position].label, position); }
  std::vector<QRectF> boxes(const Frame& frame) const {
    return content_.flow->boxes(frame.size.width());
  }
  Target target_of(Index position) const {
    return content_.targets_keys ? Target{.key = position} : Target{.query = position};
  }
  std::optional<Index> position_of(const Target& target) const {
    return content_.targets_keys ? target.key : target.query;
  }
  static Index legend_columns(const Frame& frame) {
    return std::max<Index>(static_cast<Index>(frame.size.width() / kLegendItem), 1);
  }

  // Never so strong that the text on it is hard to read.
  QColor shade(const Shading& shading, float value, const Theme& theme) const {
    const float largest = theme.colors.limit_or(shading.largest);
    const double share =
        largest > 0 ? std::clamp(value / largest, shading.is_signed ? -1.0F : 0.0F, 1.0F) : 0;
    if (shading.is_signed) return signed_color(theme, (theme.is_dark ? 0.5 : 0.58) * share);
    const double curved = content_.curve == ColorScale::Curve::Linear ? share : std::sqrt(share);
    const QColor own = Theme::series(shading.color);
    return mix(mix(theme.surface, theme.raised, 0.55),
               content_.shadings.size() == 1 ? shading_hue(theme, own) : own,
               curved * (theme.is_dark ? 0.8 : 0.9));
  }

  void paint_token(QPainter& painter, Index i, const QRectF& box, const Theme& theme) const {
    QRectF band(box.topLeft(),
                QSizeF(box.width(), box.height() / static_cast<double>(content_.shadings.size())));
    bool in_reach = false;
    for (const Shading& shading : content_.shadings) {
      const float value = shading.values[i];
      in_reach = in_reach || !std::isnan(value);
      if (!std::isnan(value)) painter.fillRect(band, shade(shading, value, theme));
      band.translate(0, band.height());
    }
    // A word's leading space is shown, but quietly.
    const QString label = shortened(tokens_[i].label, kLongestLabel);
    const bool spaced = label.size() > 1 && tokens_[i].text.starts_with(' ');
    QPointF at(box.left() + kPadding, box.center().y());
    if (spaced) {
      painter.setPen(theme.muted);
      draw_text(painter, at, label.left(1), Qt::AlignLeft);
      at.rx() += QFontMetricsF(painter.font()).horizontalAdvance(label[0]);
    }
    painter.setPen(in_reach ? theme.text : theme.muted);
    draw_text(painter, at, label.mid(spaced ? 1 : 0), Qt::AlignLeft);
  }

  void paint_legend(QPainter& painter, double top, const Frame& frame) const {
    painter.setFont(text_font(10));
    const Index columns = legend_columns(frame);
    for (Index i = 0; i < std::ssize(content_.shadings); ++i) {
      const Shading& shading = content_.shadings[i];
      const Index row = i / columns;
      const QPointF at(kMargin + static_cast<double>(i % columns) * kLegendItem,
                       top + (static_cast<double>(row) + 0.5) * kLegendRow);
      constexpr int kSteps = 10;
      const float largest = frame.theme.colors.limit_or(shading.largest);
      const float least = shading.is_signed ? -largest : 0;
      const QPointF bar = at + QPointF(shading.is_signed ? 30 : 0, 0);
      for (int step = 0; step <= kSteps; ++step) {
        painter.fillRect(
            QRectF(bar + QPointF(78 + step * 5, -5), QSizeF(5.5, 10)),
            shade(shading, std::lerp(least, largest, static_cast<float>(step) / kSteps),
                  frame.theme));
      }
      painter.setPen(frame.theme.text);
      draw_text(painter, at, shading.name, Qt::AlignLeft);
      painter.setPen(frame.theme.muted);
      draw_text(painter, bar + QPointF(74, 0), QString::number(least, 'g', 3), Qt::AlignRight);
      draw_text(painter, bar + QPointF(138, 0), QString::number(largest, 'g', 3), Qt::AlignLeft);
    }
  }

  Content content_;
  const std::vector<TokenFlow::Token>& tokens_;
};

constexpr float kNoValue = std::numeric_limits<float>::quiet_NaN();

}  // namespace

TokenFlow::TokenFlow(RunPtr run) : run_(std::move(run)) {
  for (Index i = 0; i < run_->length(); ++i)
    tokens_.push_back({run_->prompt.ids[i], run_->token_text(i), run_->labels[i]});
}

const std::vector<double>& TokenFlow::widths() const {
  std::call_once(measured_, [&] {
    const QFontMetricsF metrics(token_font(kTokenSize));
    for (const Token& token : tokens_) {
      widths_.push_back(
          std::ceil(metrics.horizontalAdvance(shortened(token.label, kLongestLabel))) +
          2 * kPadding);
    }
  });
  return widths_;
}

std::vector<QRectF> TokenFlow::boxes(double width) const {
  std::vector<QRectF> all;
  QPointF at(kMargin, kMargin);
  bool line_ended = false;
  for (const double box_width : widths()) {
    if (line_ended || (at.x() > kMargin && at.x() + box_width > width - kMargin))
      at = {kMargin, at.y() + kLinePitch};
    line_ended = tokens_[all.size()].label.contains(u'↵');
    all.emplace_back(at, QSizeF(box_width, kBoxHeight));
    at.rx() += box_width + 2;
  }
  return all;
}

FigurePtr attention_text(const TokenFlowPtr& flow, const PatternsPtr& patterns,
                         const AttentionText& view) {
  const LabelledRun& run = *patterns->run;
  const bool incoming = view.direction == AttentionText::Direction::Incoming;
  TokenText::Content content{.flow = flow,
                             .quantity = quantity_of(patterns->options.weighting),
                             .focus = view.focus,
                             .targets_keys = incoming,
                             .curve = view.curve};
  CommandLine command("attention", run);
  for (Index slot = 0; slot < std::ssize(patterns->heads); ++slot) {
    const HeadPattern& pattern = patterns->heads[slot];
    command.option("--head", pattern.head.name());
    const Index color = slot < std::ssize(view.colors) ? view.colors[slot] : slot;
    if (view.isolated && pattern.head != *view.isolated) continue;
    Shading shading{"Head " + qt(pattern.head.name()), color, std::vector(run.length(), kNoValue),
                    patterns->options.weighting == Weighting::Raw ? 1 : pattern.largest};
    for (Index other = incoming ? view.focus : 0;
         other < (incoming ? run.length() : view.focus + 1); ++other) {
      shading.values[other] =
          incoming ? pattern.at(other, view.focus) : pattern.at(view.focus, other);
    }
    content.shadings.push_back(std::move(shading));
  }
  for (const Index color : view.colors) command.option("--head-color", std::to_string(color));
  command.option("--figure", "text")
      .option(incoming ? "--key" : "--query", std::to_string(view.focus));
  if (view.isolated) command.option("--isolate", view.isolated->name());
  if (patterns->through) command.option("--through", patterns->through->name());
  Caption caption{content.quantity + (incoming ? " to " : " from ") + run.quoted(view.focus),
                  "attention-text", command.patterns(patterns->options, view.curve).text(),
                  patterns->provenance};
  return std::make_shared<TokenText>(std::move(caption), std::move(content));
}

FigurePtr signed_text(const TokenFlowPtr& flow, Caption caption, const QString& quantity,
                      std::vector<float> values, std::optional<Index> marked) {
  values.resize(flow->run()->length(), kNoValue);
  Shading shading{quantity, {}, std::move(values), 1e-6F, true};
  for (const float value : shading.values) {
    if (std::isfinite(value)) shading.largest = std::max(shading.largest, std::abs(value));
  }
  return std::make_shared<TokenText>(std::move(caption),
                                     TokenText::Content{flow, quantity, {shading}, marked});
}

FigurePtr plain_text(const TokenFlowPtr& flow) {
  const Shading none{{}, {}, std::vector<float>(flow->run()->length())};
  return std::make_shared<TokenText>(Caption{"The prompt's tokens"},
                                     TokenText::Content{flow, {}, {none}});
}

FigurePtr loss_text(const TokenFlowPtr& flow) {
  const LabelledRun& run = *flow->run();
  Shading shading{"Loss", 4, {kNoValue}};
  for (const float loss : run.token_losses) {
    shading.values.push_back(loss);
    if (std::isfinite(loss)) shading.largest = std::max(shading.largest, loss);
  }
  Caption caption{"Loss on each token (nats)", "loss-text",
                  CommandLine("run", run).option("--figure", "text").text(), run.provenance};
  return std::make_shared<TokenText>(std::move(caption),
                                     TokenText::Content{flow, shading.name, {shading}});
}

FigurePtr stored_text(Caption caption, const Fields& data) {
  std::vector<TokenFlow::Token> tokens;
  for (const Fields& each : data.sections("tokens")) {
    const std::string text = each.token("bytes");
    tokens.push_back(
        {static_cast<TokenId>(each.count("id", 0, INT32_MAX)), text, qt(token_label(text))});
  }
  if (tokens.empty()) throw data.invalid("tokens", "a list of tokens");
  TokenText::Content content{.quantity = data.text("quantity"),
                             .focus = data.whole("focus", 0, std::ssize(tokens) - 1),
                             .curve = data.flag("square_root") ? ColorScale::Curve::SquareRoot
                                                               : ColorScale::Curve::Linear};
  for (const Fields& each : data.sections("shadings")) {
    content.shadings.push_back({each.text("name"), each.count("color", 0, INT32_MAX),
                                each.values("values", std::ssize(tokens)),
                                static_cast<float>(each.optional("largest", 0).value_or(1)),
                                each.flag("signed")});
  }
  if (content.shadings.empty()) throw data.invalid("shadings", "a list of shadings");
  content.flow = std::make_shared<TokenFlow>(std::move(tokens));
  return std::make_shared<TokenText>(std::move(caption), std::move(content));
}

}  // namespace residua::ui
