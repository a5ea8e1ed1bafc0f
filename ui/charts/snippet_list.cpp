#include "ui/charts/snippet_list.h"

#include <QPainter>
#include <bit>
#include <mutex>

#include "engine/core/strings.h"
#include "ui/charts/color_scale.h"
#include "ui/charts/legend.h"
#include "ui/charts/painting.h"
#include "ui/charts/stored_figures.h"

namespace residua::ui {
namespace {

constexpr Index kItemsInSnippet = 1 << 21;
constexpr double kSliver = 3;

// A word's leading space stays a space, so that a line reads as text.
QString label_of(std::string_view text) {
  if (text.empty()) return {};
  const bool spaced = text.size() > 1 && text[0] == ' ' && text[1] != ' ';
  return (spaced ? " " : "") + shortened(qt(token_label(text.substr(spaced ? 1 : 0))), 20);
}

// How many of the last bytes are the start of a character that goes on in the next token.
std::size_t unfinished_bytes(std::string_view text) {
  for (std::size_t back = 1; back <= std::min<std::size_t>(text.size(), 3); ++back) {
    const auto length = static_cast<std::size_t>(
        std::countl_one(static_cast<unsigned char>(text[text.size() - back])));
    if (length != 1) return length > back && length <= 4 ? back : 0;
  }
  return 0;
}

QString number(float value) {
  return std::abs(value) >= 0.1F && std::abs(value) < 100
             ? decimal(value, 2)
             : significant(value, std::abs(value) < 1 ? 2 : 3);
}

class SnippetFigure final : public Figure {
 public:
  SnippetFigure(Caption caption, SnippetList list)
      : Figure(std::move(caption)), list_(std::move(list)) {
    std::map<std::string, Index> numbers;
    for (const SnippetSection& section : list_.sections) {
      for (const ShadedSnippet& snippet : section.snippets) {
        Row& row = rows_.emplace_back(Row{&section, &snippet});
        // A character that is split is drawn whole on its last token, after a sliver for each
        // other.
        std::string pending;
        for (const TokenId& id : snippet.ids) {
          if (!texts_.contains(id)) texts_[id] = list_.text_of(id);
          pending += texts_[id];
          const std::size_t whole =
              pending.size() - (&id == &snippet.ids.back() ? 0 : unfinished_bytes(pending));
          const auto [known, is_new] =
              numbers.try_emplace(pending.substr(0, whole), std::ssize(labels_));
          if (is_new) labels_.push_back(label_of(known->first));
          row.tokens.push_back(known->second);
          pending.erase(0, whole);
        }
      }
    }
    list_.text_of = {};
  }

  QSizeF natural_size() const override {
    return {720, height_for({.theme = Theme::light(), .size = {720, 0}, .exported = true})};
  }
  double height_for(const Frame& frame) const override { return layout(frame).height; }

  void paint(QPainter& painter, const Frame& frame) const override {
    const Layout at = layout(frame);
    const Theme& theme = frame.theme;
    const QRectF visible = painter.hasClipping() ? painter.clipBoundingRect() : QRectF();
    legend_in(frame).paint(painter, {at.left, 0});
    const QFont words = theme.font(at.font.pixelSize() - (frame.exported ? 0 : 1));
    painter.setFont(theme.font(words.pixelSize(), true));
    painter.setPen(theme.axis);
    for (const auto& [y, text] : at.titles)
      draw_text(painter, {1, y}, elided(painter.font(), text, at.right), Qt::AlignLeft);
    painter.setFont(words);
    painter.setPen(theme.muted);
    for (const auto& [y, text] : at.notes)
      draw_text(painter, {at.left, y}, elided(words, text, at.right - at.left), Qt::AlignLeft);
    painter.setPen(theme.axis);
    for (std::size_t i = 0; i < rows_.size(); ++i)
      draw_text(painter, {at.left - 6, at.tops[i] + at.box / 2},
                number(rows_[i].snippet->at(rows_[i].snippet->marked)), Qt::AlignRight);

    painter.setFont(at.font);
    for (const auto& [item, box] : at.boxes) {
      if (!visible.isNull() && !visible.intersects(box)) continue;
      const auto& [section, snippet, tokens] = rows_[item / kItemsInSnippet];
      const Index position = item % kItemsInSnippet;
      const float value = position == 0 && list_.has_start_token ? NAN : snippet->at(position);
      if (value > 0 || (value < 0 && list_.is_signed))
        painter.fillRect(box, shade(value / largest_of(*section, theme), theme));
      if (position == snippet->marked)
        painter.fillRect(QRectF(box.left(), box.bottom() - 1, box.width(), 2), theme.text);
      painter.setPen(std::isnan(value) ? theme.muted : theme.text);
      // SVG drops a text's leading space.
      const QString& label = labels_[tokens[position]];
      const bool spaced = label.startsWith(' ');
      draw_text(painter, {box.left() + (spaced ? text_width(at.font, " ") : 0), box.center().y()},
                label.mid(spaced ? 1 : 0), Qt::AlignLeft);
    }
  }

  std::optional<Target> target_at(QPointF point, const Frame& frame) const override {
    for (const auto& [item, box] : layout(frame).boxes) {
      if (box.adjusted(0, -1.5, 0, 1.5).contains(point)) return Target{.item = item};
    }
    return std::nullopt;
  }

  QRectF outline(const Target& target, const Frame& frame) const override {
    if (!target.item) return {};
    for (const auto& [item, box] : layout(frame).boxes) {
      if (item == *target.item) return box;
    }
    return {};
  }

  QString describe(const Target& target) const override {
    const ShadedSnippet& snippet = *rows_[snippet_of(target)].snippet;
    const Index position = *target.item % kItemsInSnippet;
    const float value = snippet.at(position);
    return qt(token_label(texts_.at(snippet.ids[position]))) + "   " +
           (std::isnan(value) ? "not kept" : significant(value, 5)) +
           (snippet.source.empty()
                ? ""
                : qt("\n" + printable(snippet.source) + ", token " +
                     grouped(snippet.offset + position + (list_.has_start_token ? 0 : 1))));
  }

  std::optional<Target> step(const Target& from, QPoint direction, const Frame&) const override {
    if (rows_.empty()) return std::nullopt;
    const Index row = std::clamp<Index>(from.item ? snippet_of(from) + direction.y() : 0, 0,
                                        std::ssize(rows_) - 1);
    const ShadedSnippet& snippet = *rows_[row].snippet;
    const Index position = from.item && direction.y() == 0
                               ? *from.item % kItemsInSnippet + direction.x()
                               : snippet.marked;
    return Target{.item = row * kItemsInSnippet +
                          std::clamp<Index>(position, 0, std::ssize(snippet.ids) - 1)};
  }

  void write_data(CsvWriter& csv) const override {
    csv.row("section", "snippet", "source", "position", "id", "token", "activation", "marked");
    for (Index row = 0; row < std::ssize(rows_); ++row) {
      const ShadedSnippet& snippet = *rows_[row].snippet;
      for (Index i = snippet.first; i < snippet.first + std::ssize(snippet.activations); ++i)
        csv.row(rows_[row].section->title.toStdString(), row, snippet.source, i,
                Index{snippet.ids[i]}, texts_.at(snippet.ids[i]), snippet.at(i),
                Index{i == snippet.marked});
    }
  }

  Json data() const override {
    Json texts = Json::object();
    for (const auto& [id, text] : texts_) texts[std::to_string(id)] = token_bytes(text);
    Index row = 0;
    const auto snippet_data = [&](const ShadedSnippet& each) {
      return Json{{"ids", each.ids},
                  {"source", printable(each.source)},
                  {"offset", each.offset},
                  {"marked", each.marked},
                  {"first", each.first},
                  {"activations", packed(each.activations)},
                  {"whole", list_.expanded.contains(row++)}};
    };
    const auto section_data = [&](const SnippetSection& each) {
      return Json{{"title", each.title},
                  {"snippets", array_of(each.snippets, snippet_data)},
                  {"largest", each.largest},
                  {"if_empty", each.if_empty}};
    };
    return {{"kind", "snippets"},
            {"sections", array_of(list_.sections, section_data)},
            {"bytes", texts},
            {"start_token", list_.has_start_token},
            {"signed", list_.is_signed}};
  }

  std::optional<ColorRange> color_range() const override {
    if (!has_one_scale()) return std::nullopt;
    return ColorRange{"Activation", list_.sections.front().largest, list_.is_signed};
  }

 private:
  struct Row {
    const SnippetSection* section;
    const ShadedSnippet* snippet;
    std::vector<Index> tokens;  // places in `labels_`
  };
  struct Layout {
    QFont font;
    double line = 0;
    double box = 0;
    double left = 0;
    double right = 0;
    std::vector<double> widths;  // by label; zero until one is measured
    std::vector<std::pair<Index, QRectF>> boxes;
    std::vector<double> tops;  // by row
    std::vector<std::pair<double, QString>> titles;
    std::vector<std::pair<double, QString>> notes;
    double height = 0;
  };

  bool has_one_scale() const {
    return list_.sections.front().largest == list_.sections.back().largest;
  }
  float largest_of(const SnippetSection& section, const Theme& theme) const {
    return has_one_scale() ? theme.colors.limit_or(section.largest) : section.largest;
  }

  QColor shade(float share, const Theme& theme) const {
    if (theme.colors.palette == Palette::Own) return activation_shade(share, theme);
    return list_.is_signed
               ? signed_color(theme, 0.58 * std::clamp(share, -1.0F, 1.0F))
               : mix(theme.surface, shading_hue(theme, {}), 0.9 * std::clamp(share, 0.0F, 1.0F));
  }

  double width_of(Layout& at, Index row, Index position) const {
    const Index label = rows_[row].tokens[position];
    if (at.widths[label] == 0)
      at.widths[label] = std::max(text_width(at.font, labels_[label]), kSliver);
    return at.widths[label];
  }

  void add_line(Layout& at, Index row) const {
    const ShadedSnippet& snippet = *rows_[row].snippet;
    const auto width = [&](Index position) { return width_of(at, row, position); };
    double x = std::max(
        at.left, std::min(std::lerp(at.left, at.right, 0.66), at.right - width(snippet.marked)));
    Index first = snippet.marked;
    while (first > (list_.has_start_token ? 1 : 0) && x - width(first - 1) >= at.left)
      x -= width(--first);
    for (Index i = first;
         i < std::ssize(snippet.ids) && (i <= snippet.marked || x + width(i) <= at.right); ++i) {
      at.boxes.emplace_back(row * kItemsInSnippet + i, QRectF(x, at.height, width(i), at.box));
      x += width(i);
    }
    at.height += at.line;
  }

  void add_paragraph(Layout& at, Index row) const {
    const ShadedSnippet& snippet = *rows_[row].snippet;
    double x = at.left;
    for (Index i = 0; i < std::ssize(snippet.ids); ++i) {
      const double width = width_of(at, row, i);
      if (x > at.left && x + width > at.right) {
        x = at.left;
        at.height += at.line;
      }
      at.boxes.emplace_back(row * kItemsInSnippet + i, QRectF(x, at.height, width, at.box));
      x += width;
    }
    at.height += at.line;
    if (!snippet.source.empty())
      at.notes.emplace_back(at.height + 6, qt(printable(snippet.source)));
    at.height += snippet.source.empty() ? 4 : at.line;
  }

  static double left_in(const Frame& frame) {
    return frame.exported ? 3.6 * frame.theme.type.tick_size : 50;
  }

  Layout layout(const Frame& frame) const {
    const int size = frame.exported ? frame.theme.type.tick_size : 12;
    Layout at{.font = frame.theme.passage_font(size),
              .line = frame.exported ? size + 5.0 : 21,
              .box = frame.exported ? size + 3.5 : 18,
              .left = left_in(frame),
              .right = std::max(frame.size.width() - (frame.exported ? 0 : 4), left_in(frame) + 20),
              .widths = std::vector<double>(labels_.size()),
              .height = legend_in(frame).size().height() + 3};
    for (const SnippetSection& section : list_.sections) {
      if (!section.title.isEmpty()) {
        at.titles.emplace_back(at.height + 0.6 * at.line, section.title);
        at.height += at.line + 3;
      }
      if (section.snippets.empty()) {
        at.notes.emplace_back(at.height + at.box / 2, section.if_empty);
        at.height += at.line;
      }
      for (std::size_t i = 0; i < section.snippets.size(); ++i) {
        const Index row = std::ssize(at.tops);
        at.tops.push_back(at.height);
        list_.expanded.contains(row) ? add_paragraph(at, row) : add_line(at, row);
      }
    }
    return at;
  }

  // One ramp, or one for the first section and one for the last.
  Legend legend_in(const Frame& frame) const {
    std::vector<LegendEntry> entries;
    for (const SnippetSection* section : {&list_.sections.front(), &list_.sections.back()}) {
      const float largest = largest_of(*section, frame.theme);
      entries.push_back(
          {.text = has_one_scale() ? "Activation (the number is the underlined token's)"
                                   : section->title,
           .mark = LegendEntry::Mark::Ramp,
           .least = list_.is_signed ? number(-largest) : "0",
           .most = number(largest),
           .shade = [this, &frame](double along) {
             return shade(static_cast<float>(list_.is_signed ? 2 * along - 1 : along), frame.theme);
           }});
      if (!has_one_scale()) continue;
      if (frame.size.width() < 440) entries.back().text = "Activation";
      break;
    }
    return {std::move(entries), frame.theme, frame.size.width() - left_in(frame)};
  }

  SnippetList list_;
  std::vector<Row> rows_;
  std::map<TokenId, std::string> texts_;
  std::vector<QString> labels_;  // one for each different run of bytes that is drawn
};

ShadedSnippet stored_snippet(const JsonReader& data) {
  ShadedSnippet snippet;
  for (const Index id : data.integers("ids", 0, INT32_MAX))
    snippet.ids.push_back(static_cast<TokenId>(id));
  const Index length = std::ssize(snippet.ids);
  if (length == 0 || length > kItemsInSnippet) throw data.invalid("ids", "a window's tokens");
  snippet.source = data.text("source", "");
  snippet.offset = data.integer_in("offset", -1, Index{1} << 50);
  snippet.marked = data.integer_in("marked", 0, length - 1);
  snippet.activations = read_values(data, "activations");
  snippet.first = data.integer_in("first", 0, length - std::ssize(snippet.activations));
  return snippet;
}

}  // namespace

QColor activation_shade(float share, const Theme& theme) {
  const QColor full = share < 0 ? QColor(0x3B82E0) : QColor(0xE8392F);
  return mix(theme.surface, full, std::min(std::abs(share), 1.0F) * (theme.is_dark ? 0.85 : 0.78));
}

FigurePtr snippet_list(Caption caption, SnippetList list) {
  return std::make_shared<SnippetFigure>(std::move(caption), std::move(list));
}

FigurePtr stored_snippets(Caption caption, const JsonReader& data) {
  SnippetList list{.has_start_token = data.flag("start_token", false),
                   .is_signed = data.flag("signed", false)};
  list.text_of = [texts = data.section_or_empty("bytes")](TokenId id) {
    return read_token(texts, std::to_string(id));
  };
  Index row = 0;
  for (const JsonReader& each : required_sections(data, "sections")) {
    SnippetSection& section = list.sections.emplace_back();
    section.title = read_text(each, "title");
    section.largest = static_cast<float>(each.optional_number("largest", 1e-30).value_or(1));
    section.if_empty = read_text(each, "if_empty");
    for (const JsonReader& snippet : each.sections("snippets")) {
      section.snippets.push_back(stored_snippet(snippet));
      if (snippet.flag("whole", false)) list.expanded.insert(row);
      ++row;
    }
  }
  return snippet_list(std::move(caption), std::move(list));
}

Index snippet_of(const Target& target) { return target.item.value_or(0) / kItemsInSnippet; }

}  // namespace residua::ui
