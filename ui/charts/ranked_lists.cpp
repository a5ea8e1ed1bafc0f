#include "ui/charts/ranked_lists.h"

#include <QPainter>

#include "ui/charts/axes.h"
#include "ui/charts/color_scale.h"
#include "ui/charts/painting.h"
#include "ui/charts/stored_figures.h"

namespace residua::ui {
namespace {

constexpr double kPitch = 21;
constexpr double kHeader = 26;
constexpr double kBelowList = 10;

// Rows are closer in print than on screen, where they are clicked.
struct ListMetrics {
  explicit ListMetrics(const Frame& frame)
      : font(frame.theme.font(frame.theme.type.tick_size + (frame.exported ? 0 : 2))),
        bold(frame.theme.font(font.pixelSize() - (frame.exported ? 0 : 1), true)),
        pitch(frame.exported ? font.pixelSize() + 3 : kPitch),
        header(frame.exported ? pitch + 3 : kHeader),
        below(frame.exported ? 5 : kBelowList),
        gap(frame.exported ? 14 : 20),
        inset(frame.exported ? 0 : 4) {}

  QFont font;
  QFont bold;
  double pitch;
  double header;
  double below;
  double gap;
  double inset;
};

// The least and the most that a list's bars reach, which take in zero.
struct Reach {
  explicit Reach(const RankedList& list) {
    for (const ListRow& row : list.rows) {
      const double error = std::fmax(row.error, 0);
      for (const double end : {row.value - error, row.value + error, row.before.value_or(0)}) {
        if (row.summary || !std::isfinite(end)) continue;
        least = std::min(least, end);
        most = std::max(most, end);
      }
    }
    if (least == 0) most = std::max(most, list.full_scale);
    if (least < 0 && most == 0) least = std::min(least, -list.full_scale);
  }

  double least = 0;
  double most = 0;
};

// Where the parts of a row stand, from its left. They are the same in every list.
struct ListColumns {
  std::vector<double> tabs;  // where each column of the labels begins
  double labels = 0;
  double bars = 0;
  double befores = 0;
  double values = 0;
  double errors = 0;
};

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

        has_errors_ = has_errors_ || !std::isnan(lists_[i].rows[rank].error);
      }
    }
  }

  QSizeF natural_size() const override {
    const double width =
        static_cast<double>(std::min<std::size_t>(lists_.size(), 4)) * (least_width_ + 30);
    return {std::max(width, 400.0), height_for({Theme::light(), {width, 0}})};
  }

  double height_for(const Frame& frame) const override {
    return top_of(std::ssize(lists_) / columns(frame), frame) - (frame.exported ? 5 : 0);
  }

  void paint(QPainter& painter, const Frame& frame) const override {
    const ListMetrics metrics(frame);
    const ListColumns parts = columns_in(frame);
    painter.setRenderHint(QPainter::Antialiasing, frame.exported);
    for (Index i = 0; i < std::ssize(lists_); ++i) {
      const RankedList& list = lists_[i];
      const QRectF first = row_area(i * longest_, frame).adjusted(metrics.inset, 0, 0, 0);
      const QStringList title = title_lines(list, frame);
      painter.setFont(metrics.bold);
      painter.setPen(frame.theme.axis);
      for (int line = 0; line < title.size(); ++line) {
        const double above =
            static_cast<double>(title.size() - 1 - line) * line_height(metrics.bold);
        draw_text(painter, {first.left(), first.top() - 0.52 * metrics.header - above}, title[line],
                  Qt::AlignLeft);
      }
      painter.setFont(metrics.font);
      painter.setPen(frame.theme.muted);
      if (list.rows.empty())
        draw_text(painter, {first.left(), first.center().y()},
                  elided(metrics.font, list.if_empty, first.width()), Qt::AlignLeft);
      paint_bars(painter, list, parts, frame);
      const int decimals = decimals_of(list);
      for (const ListRow& row : list.rows) paint_words(painter, row, decimals, parts, frame);
    }
  }

  bool writes_labels() const override { return true; }

  // A row is named by its label.
  QRectF locate(const QString& part, const Frame& frame) const override {
    for (const RankedList& list : lists_) {
      const auto row =
          std::ranges::find_if(list.rows, [&](const ListRow& each) { return each.label == part; });
      if (row != list.rows.end()) return outline(row->target, frame);
    }
    return Figure::locate(part, frame);
  }

  QString part_of(const Target& target) const override {
    const ListRow* row = row_of(target);
    if (row == nullptr) return {};
    Index alike = 0;
    for (const RankedList& list : lists_)
      alike += std::ranges::count_if(list.rows,
                                     [&](const ListRow& each) { return each.label == row->label; });
    return alike == 1 ? QString(row->label) : Figure::part_of(row->target);
  }

  std::optional<Target> target_at(QPointF point, const Frame& frame) const override {
    for (Index item = 0; item < std::ssize(lists_) * longest_; ++item) {
      if (find(item) != nullptr && row_area(item, frame).contains(point)) return find(item)->target;
    }
    return std::nullopt;
  }

  QRectF outline(const Target& target, const Frame& frame) const override {
    const ListRow* row = row_of(target);
    return row == nullptr ? QRectF() : row_area(*row->target.item, frame);
  }

  QString describe(const Target& target) const override {
    const ListRow& row = *find(*target.item);
    return QString(row.label + "   " + row.detail).replace('\t', "  ").trimmed() + "\n" +
           (row.before ? significant(*row.before, 6) + "  →  " : "") + significant(row.value, 6) +
           error_text(row.error);
  }

  std::optional<Target> step(const Target& from, QPoint direction, const Frame&) const override {
    const ListRow* at = row_of(from);
    const ListRow* row =
        find(at != nullptr ? *at->target.item + direction.y() + direction.x() * longest_ : 0);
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
                  {"full_scale", list.full_scale},
                  {"shares_scale", !list.has_own_scale}};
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
        csv.add(list.title.csv());
        csv.add(*row.target.item % longest_ + 1);
        for (const Wording& text : {row.label, row.detail}) csv.add(text.csv());
        csv.add(static_cast<float>(row.value));
        if (has_errors_) csv.add(static_cast<float>(row.error));
        compares ? csv.row(static_cast<float>(row.before.value_or(NAN))) : csv.end_row();
      }
    }
  }

 private:
  Index columns(const Frame& frame) const {
    const double gap = ListMetrics(frame).gap;
    const double least = least_width_ * (frame.exported ? 1.05 : 1);
    Index count = std::clamp<Index>(static_cast<Index>((frame.size.width() + gap) / (least + gap)),
                                    1, std::min<Index>(std::ssize(lists_), 4));
    // Lists that belong together stay together.
    while (std::ssize(lists_) % count != 0) --count;
    return count;
  }

  double list_width(const Frame& frame) const {
    const ListMetrics metrics(frame);
    return (frame.size.width() - 1.5 * metrics.inset + metrics.gap) /
               static_cast<double>(columns(frame)) -
           metrics.gap;
  }

  QStringList title_lines(const RankedList& list, const Frame& frame) const {
    const ListMetrics metrics(frame);
    return wrapped(metrics.bold, list.title, list_width(frame) - metrics.inset, 3);
  }

  // The lists that stand side by side are a band.
  std::span<const RankedList> band_at(Index band, const Frame& frame) const {
    return std::span(lists_).subspan(band * columns(frame), columns(frame));
  }

  double header_of(Index band, const Frame& frame) const {
    const ListMetrics metrics(frame);
    Index lines = 1;
    for (const RankedList& list : band_at(band, frame))
      lines = std::max<Index>(lines, title_lines(list, frame).size());
    return metrics.header + static_cast<double>(lines - 1) * line_height(metrics.bold);
  }

  double top_of(Index band, const Frame& frame) const {
    const ListMetrics metrics(frame);
    double top = 0;
    for (Index above = 0; above < band; ++above) {
      std::size_t rows = 1;
      for (const RankedList& list : band_at(above, frame)) rows = std::max(rows, list.rows.size());
      top += header_of(above, frame) + static_cast<double>(rows) * metrics.pitch + metrics.below;
    }
    return top;
  }

  const ListRow* find(Index item) const {
    if (item < 0 || item / longest_ >= std::ssize(lists_)) return nullptr;
    const std::vector<ListRow>& rows = lists_[item / longest_].rows;
    return item % longest_ < std::ssize(rows) ? &rows[item % longest_] : nullptr;
  }

  // The row of a head or an MLP is found by that, wherever the ranking has moved it.
  const ListRow* row_of(const Target& target) const {
    const auto stands_for_it = [&](const ListRow& row) {
      const Target& own = row.target;
      if (own.mlp || target.mlp) return own.mlp == target.mlp;
      return own.head && own.head == target.head && (!own.partner || own.partner == target.partner);
    };
    const ListRow* numbered = target.item ? find(*target.item) : nullptr;
    if (numbered != nullptr && (stands_for_it(*numbered) || !(target.head || target.mlp) ||
                                !(numbered->target.head || numbered->target.mlp)))
      return numbered;
    for (const RankedList& list : lists_) {
      if (const auto row = std::ranges::find_if(list.rows, stands_for_it); row != list.rows.end())
        return &*row;
    }
    return nullptr;
  }

  QRectF row_area(Index item, const Frame& frame) const {
    const ListMetrics metrics(frame);
    const Index list = item / longest_;
    const Index band = list / columns(frame);
    const double width = list_width(frame);
    return {metrics.inset / 2 + static_cast<double>(list % columns(frame)) * (width + metrics.gap),
            top_of(band, frame) + header_of(band, frame) +
                static_cast<double>(item % longest_) * metrics.pitch,
            width, metrics.pitch - (frame.exported ? 0 : 2)};
  }

  // From the list's least to its most, or the widest such span of the lists that share its scale.
  double span_of(const RankedList& list) const {
    double span = 0;
    for (const RankedList& other : lists_) {
      if (&other != &list && (list.has_own_scale || other.has_own_scale)) continue;
      const Reach reach(other);
      span = std::max(span, reach.most - reach.least);
    }
    return span;
  }

  // With what the user has labelled it.
  static QString label_in(const ListRow& row, const Frame& frame) {
    for (const auto& [part, text] : frame.annotation.labels) {
      if (!text.isEmpty() && (part == row.label || part == QString("#%1").arg(*row.target.item)))
        return row.label + " (" + text + ")";
    }
    return row.label;
  }

  static int decimals_of(const RankedList& list) {
    const Reach reach(list);
    const double largest = std::max(reach.most, -reach.least);
    return largest >= 100 ? 1 : largest >= 2 ? 2 : 3;
  }

  ListColumns columns_in(const Frame& frame) const {
    const ListMetrics metrics(frame);
    const auto widen = [&](double& column, const QString& text) {
      column = std::max(column, text_width(metrics.font, text) + 6);
    };
    ListColumns at;
    // Of each column of the labels. A label's last part may run on under the columns after it.
    std::vector<double> widths(1);
    std::vector<double> lasts(1);
    for (const RankedList& list : lists_) {
      const int decimals = decimals_of(list);
      for (const ListRow& row : list.rows) {
        const QStringList parts = row.summary ? QStringList() : label_in(row, frame).split('\t');
        widths.resize(std::max<std::size_t>(widths.size(), parts.size()));
        lasts.resize(widths.size());
        for (int i = 0; i + 1 < parts.size(); ++i) widen(widths[i], parts[i]);
        if (!parts.isEmpty()) widen(lasts[parts.size() - 1], parts.back());
        widen(at.values, decimal(row.value, decimals));
        if (row.before) widen(at.befores, decimal(*row.before, decimals) + " →");
        if (!std::isnan(row.error)) widen(at.errors, "± " + decimal(row.error, decimals));
      }
    }
    for (std::size_t i = 0; i < widths.size(); ++i) {
      at.tabs.push_back(i == 0 ? 0 : at.tabs.back() + widths[i - 1]);
      at.labels = std::max(at.labels, at.tabs.back() + lasts[i]);
    }
    const double both =
        std::max(list_width(frame) - 2 * metrics.inset - at.befores - at.values - at.errors, 20.0);
    at.labels = std::min(at.labels, both - std::min((has_errors_ ? 0.4 : 0.16) * both, 80.0));
    at.bars = both - at.labels;
    return at;
  }

  void paint_bars(QPainter& painter, const RankedList& list, const ListColumns& at,
                  const Frame& frame) const {
    const Theme& theme = frame.theme;
    const double span = span_of(list);
    const double least = Reach(list).least;
    const double unit = span > 0 ? at.bars / span : 0;
    QRectF all;
    for (const ListRow& row : list.rows) {
      if (row.summary) continue;
      const QRectF area = row_area(*row.target.item, frame);
      const double zero = area.left() + ListMetrics(frame).inset + at.labels - least * unit;
      const auto bar = [&](double value, double from, double to) {
        return QRectF(QPointF(zero, std::lerp(area.top(), area.bottom(), from)),
                      QPointF(zero + value * unit, std::lerp(area.top(), area.bottom(), to)))
            .normalized();
      };
      all |= QRectF(zero, area.top(), 1, area.height());
      if (!frame.exported) painter.fillRect(area, mix(theme.surface, theme.raised, 0.35));
      if (std::isfinite(row.value))
        painter.fillRect(bar(row.value, 0.14, row.before ? 0.68 : 0.86),
                         signed_color(theme, row.value < 0 ? -0.55 : 0.6));
      if (row.before && std::isfinite(*row.before))
        painter.fillRect(bar(*row.before, 0.74, 0.9), mix(theme.muted, theme.surface, 0.3));
      if (!std::isfinite(row.value + row.error)) continue;
      const double y = std::lerp(area.top(), area.bottom(), row.before ? 0.41 : 0.5);
      const std::array ends{zero + (row.value - row.error) * unit,
                            zero + (row.value + row.error) * unit};
      painter.setPen(QPen(theme.text, frame.exported ? 0.7 : 1));
      painter.drawLine(QPointF(ends[0], y), QPointF(ends[1], y));
      for (const double x : ends) painter.drawLine(QPointF(x, y - 2), QPointF(x, y + 2));
    }
    painter.setPen(frame.exported ? axis_pen(frame) : QPen(theme.muted, 1));
    if (!all.isEmpty()) painter.drawLine(all.topLeft(), all.bottomLeft());
  }

  void paint_words(QPainter& painter, const ListRow& row, int decimals, const ListColumns& at,
                   const Frame& frame) const {
    const ListMetrics metrics(frame);
    const QRectF area =
        row_area(*row.target.item, frame).adjusted(metrics.inset, 0, -metrics.inset, 0);
    const double y = area.center().y();
    painter.setFont(metrics.font);
    painter.setPen(frame.theme.muted);
    if (!std::isnan(row.error))
      draw_text(painter, {area.right(), y}, "± " + decimal(row.error, decimals), Qt::AlignRight);
    if (row.before)
      draw_text(painter, {area.right() - at.errors - at.values, y},
                decimal(*row.before, decimals) + " →", Qt::AlignRight);
    painter.setPen(frame.theme.text);
    draw_text(painter, {area.right() - at.errors, y}, decimal(row.value, decimals), Qt::AlignRight);
    if (row.summary) {
      painter.setFont(metrics.bold);
      return draw_text(painter, {area.left(), y},
                       elided(metrics.bold, label_in(row, frame), at.labels + at.bars),
                       Qt::AlignLeft);
    }
    const QStringList parts = label_in(row, frame).split('\t');
    for (int i = 0; i < parts.size(); ++i)
      draw_text(painter, {area.left() + at.tabs[i], y},
                elided(metrics.font, parts[i], at.labels - at.tabs[i] - 4), Qt::AlignLeft);
  }

  std::vector<RankedList> lists_;
  double least_width_;
  std::function<void(CsvWriter&)> data_;
  Index longest_ = 1;

  bool has_errors_ = false;
};

}  // namespace

Index list_rows_in(double height) {
  return static_cast<Index>((height - kHeader - kBelowList) / kPitch);
}

FigurePtr stored_lists(Caption caption, const JsonReader& data) {
  std::vector<RankedList> lists;
  for (const JsonReader& list : required_sections(data, "lists")) {
    lists.push_back({read_wording(list, "title"),
                     {},
                     read_text(list, "if_empty"),
                     list.optional_number("full_scale", 0).value_or(0),
                     !list.flag("shares_scale", false)});
    for (const JsonReader& row : list.sections("rows")) {
      lists.back().rows.push_back({read_wording(row, "label"),
                                   read_number(row, "value"),
                                   {},
                                   read_wording(row, "detail"),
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
