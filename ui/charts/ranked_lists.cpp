#include "ui/charts/ranked_lists.h"

#include <QPainter>

#include "ui/charts/color_scale.h"
#include "ui/charts/painting.h"
#include "ui/charts/stored_figures.h"

namespace residua::ui {
namespace {

constexpr double kPitch = 21;
constexpr double kHeader = 26;
constexpr double kGap = 20;
constexpr double kErrorRoom = 46;
constexpr double kAdvance = 7.25;

class RankedLists final : public Figure {
 public:
  RankedLists(Caption caption, std::vector<RankedList> lists, double least_width,
              std::function<void(CsvWriter&)> data)
      : Figure(std::move(caption)),
        lists_(std::move(lists)),
        least_width_(least_width),
        data_(std::move(data)) {
    for (const RankedList& list : lists_) longest_ = std::max(longest_, std::ssize(list.rows));
    for (Index i = 0; i < std::ssize(lists_); ++i) {
      for (Index rank = 0; rank < std::ssize(lists_[i].rows); ++rank) {
        lists_[i].rows[rank].target.item = i * longest_ + rank;
        longest_label_ = std::max<Index>(longest_label_, lists_[i].rows[rank].label.size());
        has_errors_ = has_errors_ || !std::isnan(lists_[i].rows[rank].error);
      }
    }
  }

  QSizeF natural_size() const override {
    const double width =
        static_cast<double>(std::min<std::size_t>(lists_.size(), 4)) * (least_width_ + kGap + 10);
    return {std::max(width, 400.0), height_for({Theme::light(), {width, 0}})};
  }

  double height_for(const Frame& frame) const override {
    return top_of(std::ssize(lists_) / columns(frame), columns(frame));
  }

  void paint(QPainter& painter, const Frame& page) const override {
    const Frame frame = shrink_to_fit(painter, *this, page);
    for (Index i = 0; i < std::ssize(lists_); ++i) {
      const RankedList& list = lists_[i];
      const QRectF first = row_area(i * longest_, frame);
      painter.setFont(text_font(11, true));
      painter.setPen(frame.theme.muted);
      const QString title =
          QFontMetricsF(painter.font()).elidedText(list.title, Qt::ElideRight, first.width() - 4);
      draw_text(painter, {first.left() + 4, first.top() - 12}, title, Qt::AlignLeft);
      painter.setFont(text_font(11));
      if (list.rows.empty())
        draw_text(painter, {first.left() + 4, first.center().y()}, list.if_empty, Qt::AlignLeft);
      double largest = list.full_scale;
      for (const ListRow& row : list.rows) {
        if (!row.summary)
          largest = std::max({largest, std::abs(row.value) + std::fmax(row.error, 0),
                              std::abs(row.before.value_or(0))});
      }
      for (const ListRow& row : list.rows)
        paint_row(painter, row, largest, row_area(*row.target.item, frame), frame.theme);
    }
  }

  std::optional<Target> target_at(QPointF point, const Frame& frame) const override {
    for (Index item = 0; item < std::ssize(lists_) * longest_; ++item) {
      if (find(item) != nullptr && row_area(item, frame).contains(point)) return find(item)->target;
    }
    return std::nullopt;
  }

  QRectF outline(const Target& target, const Frame& frame) const override {
    return target.item && find(*target.item) != nullptr ? row_area(*target.item, frame) : QRectF();
  }

  QString describe(const Target& target) const override {
    const ListRow& row = *find(*target.item);
    return (row.label + "   " + row.detail).trimmed() + "\n" +
           (row.before ? QString::number(*row.before, 'g', 6) + "  →  " : "") +
           QString::number(row.value, 'g', 6) + error_text(row.error);
  }

  std::optional<Target> step(const Target& from, QPoint direction, const Frame&) const override {
    const ListRow* row =
        find(from.item ? *from.item + direction.y() + direction.x() * longest_ : 0);
    return row == nullptr ? std::nullopt : std::optional(row->target);
  }

  Json data() const override {
    const auto row_data = [](const ListRow& row) {
      Json own{{"label", row.label},
               {"value", row.value},
               {"detail", row.detail},
               {"before", or_null(row.before)},
               {"summary", row.summary}};
      if (!std::isnan(row.error)) own["error"] = row.error;
      return own;
    };
    const auto list_data = [&](const RankedList& list) {
      return Json{{"title", list.title},
                  {"rows", array_of(list.rows, row_data)},
                  {"if_empty", list.if_empty},
                  {"full_scale", list.full_scale}};
    };
    return {
        {"kind", "lists"}, {"lists", array_of(lists_, list_data)}, {"least_width", least_width_}};
  }

  void write_data(CsvWriter& csv) const override {
    if (data_) return data_(csv);
    const bool compares = !lists_[0].rows.empty() && lists_[0].rows[0].before;
    for (const char* column : {"list", "rank", "name", "detail"}) csv.add(column);
    csv.add("value");
    if (has_errors_) csv.add("standard_error");
    compares ? csv.row("before") : csv.end_row();
    for (const RankedList& list : lists_) {
      for (const ListRow& row : list.rows) {
        csv.add(list.title.toStdString());
        csv.add(*row.target.item % longest_ + 1);
        for (const QString& text : {row.label, row.detail}) csv.add(text.toStdString());
        csv.add(static_cast<float>(row.value));
        if (has_errors_) csv.add(static_cast<float>(row.error));
        compares ? csv.row(static_cast<float>(row.before.value_or(NAN))) : csv.end_row();
      }
    }
  }

 private:
  Index columns(const Frame& frame) const {
    Index count =
        std::clamp<Index>(static_cast<Index>((frame.size.width() + kGap) / (least_width_ + kGap)),
                          1, std::min<Index>(std::ssize(lists_), 4));
    // Lists that belong together stay together.
    while (std::ssize(lists_) % count != 0) --count;
    return count;
  }

  double top_of(Index band, Index across) const {
    double top = 0;
    for (Index above = 0; above < band; ++above) {
      std::size_t rows = 1;
      for (const RankedList& list : std::span(lists_).subspan(above * across, across))
        rows = std::max(rows, list.rows.size());
      top += kHeader + static_cast<double>(rows) * kPitch + 10;
    }
    return top;
  }

  const ListRow* find(Index item) const {
    if (item < 0 || item / longest_ >= std::ssize(lists_)) return nullptr;
    const std::vector<ListRow>& rows = lists_[item / longest_].rows;
    return item % longest_ < std::ssize(rows) ? &rows[item % longest_] : nullptr;
  }

  QRectF row_area(Index item, const Frame& frame) const {
    const Index across = columns(frame);
    const Index list = item / longest_;
    const Index band = list / across;
    const double pitch = (frame.size.width() - 6 + kGap) / static_cast<double>(across);
    return {2 + static_cast<double>(list % across) * pitch,
            top_of(band, across) + kHeader + static_cast<double>(item % longest_) * kPitch,
            pitch - kGap, kPitch - 2};
  }

  void paint_row(QPainter& painter, const ListRow& row, double largest, const QRectF& area,
                 const Theme& theme) const {
    const double error_room = has_errors_ ? kErrorRoom : 0;
    const double numbers = (row.before ? 104 : 50) + error_room;
    // An error bar would cross a label, so where there are any, the bars begin after the labels.
    const double room_for_both = area.width() - numbers;
    const double start = has_errors_ ? std::min(static_cast<double>(longest_label_) * kAdvance + 10,
                                                0.7 * room_for_both)
                                     : 0;
    const auto bar = [&](double value) {
      const double share = largest > 0 && std::isfinite(value) ? std::abs(value) / largest : 0;
      return QRectF(area.left() + start, area.top(), (room_for_both - start) * share,
                    area.height());
    };
    if (!row.summary) {
      painter.fillRect(area, mix(theme.surface, theme.raised, 0.35));
      painter.fillRect(bar(row.value), signed_color(theme, row.value < 0 ? -0.2 : 0.2));
    }
    if (!row.summary && row.before)
      painter.fillRect(bar(*row.before).adjusted(0, area.height() - 2, 0, 0),
                       signed_color(theme, *row.before < 0 ? -0.6 : 0.6));
    if (!row.summary && std::isfinite(row.error)) {
      const double left = bar(std::max(std::abs(row.value) - row.error, 0.0)).right();
      const double right = bar(std::abs(row.value) + row.error).right();
      const double y = area.center().y();
      painter.setPen(QPen(theme.text, 1));
      painter.drawLine(QPointF(left, y), QPointF(right, y));
      for (const double x : {left, right}) painter.drawLine(QPointF(x, y - 3), QPointF(x, y + 3));
    }
    const int decimals = largest >= 100 ? 1 : largest >= 2 ? 2 : 3;
    painter.setPen(theme.muted);
    painter.setFont(text_font(11));
    if (!std::isnan(row.error))
      draw_text(painter, {area.right() - error_room, area.center().y()},
                "± " + decimal(row.error, decimals), Qt::AlignLeft);
    if (row.before)
      draw_text(painter, {area.right() - error_room - 46, area.center().y()},
                decimal(*row.before, decimals) + " →", Qt::AlignRight);
    painter.setPen(theme.text);
    painter.setFont(row.summary ? text_font(11, true) : token_font(12));
    const auto room = std::max<Index>(
        static_cast<Index>(((has_errors_ && !row.summary ? start : room_for_both) - 8) / kAdvance),
        2);
    draw_text(painter, {area.left() + 4, area.center().y()}, shortened(row.label, room),
              Qt::AlignLeft);
    painter.setFont(text_font(11));
    draw_text(painter, {area.right() - error_room - 4, area.center().y()},
              decimal(row.value, decimals), Qt::AlignRight);
  }

  std::vector<RankedList> lists_;
  double least_width_;
  std::function<void(CsvWriter&)> data_;
  Index longest_ = 1;
  Index longest_label_ = 0;
  bool has_errors_ = false;
};

}  // namespace

Index list_rows_in(double height) { return static_cast<Index>((height - kHeader - 10) / kPitch); }

FigurePtr stored_lists(Caption caption, const JsonReader& data) {
  std::vector<RankedList> lists;
  for (const JsonReader& list : required_sections(data, "lists")) {
    lists.push_back({read_text(list, "title"),
                     {},
                     read_text(list, "if_empty"),
                     list.optional_number("full_scale", 0).value_or(0)});
    for (const JsonReader& row : list.sections("rows")) {
      lists.back().rows.push_back({read_text(row, "label"),
                                   read_number(row, "value"),
                                   {},
                                   read_text(row, "detail"),
                                   row.optional_number("before"),
                                   row.flag("summary", false),
                                   read_number(row, "error", 0)});
    }
  }
  return ranked_lists(std::move(caption), std::move(lists),
                      data.optional_number("least_width", 50, 2000).value_or(210));
}

FigurePtr ranked_lists(Caption caption, std::vector<RankedList> lists, double least_width,
                       std::function<void(CsvWriter&)> write_data) {
  return std::make_shared<RankedLists>(std::move(caption), std::move(lists), least_width,
                                       std::move(write_data));
}

}  // namespace residua::ui
