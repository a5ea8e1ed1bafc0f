#include "ui/charts/token_text.h"

#include <QPainter>

#include "engine/core/strings.h"
#include "ui/charts/painting.h"
#include "ui/charts/stored_figures.h"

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

class TokenText final : public Figure {
 public:
  TokenText(Caption caption, ShadedText content)
      : Figure(std::move(caption)),
        content_(std::move(content)),
        tokens_(content_.layout->tokens()) {}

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

  Json data() const override {
    const auto token_data = [](const TokenLayout::Token& each) {
      return Json{{"id", each.id}, {"bytes", token_bytes(each.text)}};
    };
    const auto shading_data = [](const Shading& each) {
      return Json{{"name", each.name},
                  {"color", each.color},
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
    return content_.layout->boxes(frame.size.width());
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

  ShadedText content_;
  const std::vector<TokenLayout::Token>& tokens_;
};

}  // namespace

const std::vector<double>& TokenLayout::widths() const {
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

std::vector<QRectF> TokenLayout::boxes(double width) const {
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

FigurePtr text_chart(Caption caption, ShadedText content) {
  return std::make_shared<TokenText>(std::move(caption), std::move(content));
}

FigurePtr stored_text(Caption caption, const JsonReader& data) {
  std::vector<TokenLayout::Token> tokens;
  for (const JsonReader& each : required_sections(data, "tokens")) {
    const std::string text = read_token(each, "bytes");
    tokens.push_back(
        {static_cast<TokenId>(each.integer_in("id", 0, INT32_MAX)), text, qt(token_label(text))});
  }
  ShadedText content{.quantity = read_text(data, "quantity"),
                     .focus = data.optional_integer("focus", 0, std::ssize(tokens) - 1),
                     .curve = read_curve(data)};
  for (const JsonReader& each : required_sections(data, "shadings")) {
    content.shadings.push_back({read_text(each, "name"), each.integer_in("color", 0, INT32_MAX),
                                read_values(each, "values", std::ssize(tokens)),
                                static_cast<float>(each.optional_number("largest", 0).value_or(1)),
                                each.flag("signed", false)});
  }
  content.layout = std::make_shared<TokenLayout>(std::move(tokens));
  return std::make_shared<TokenText>(std::move(caption), std::move(content));
}

}  // namespace residua::ui
