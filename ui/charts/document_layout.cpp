#include "ui/charts/document_layout.h"

#include <QBuffer>
#include <QPainter>
#include <QPdfWriter>
#include <QRegularExpression>
#include <QTextLayout>

#include "engine/core/atomic_file.h"
#include "engine/core/strings.h"
#include "ui/charts/export.h"
#include "ui/charts/painting.h"
#include "ui/charts/stored_figures.h"

namespace residua::ui {
namespace {

constexpr double kColumnGap = 10;

class TablesFigure final : public Figure {
 public:
  TablesFigure(Caption caption, std::vector<TextTable> tables)
      : Figure(std::move(caption)), tables_(std::move(tables)) {}

  QSizeF natural_size() const override { return {700, height_for({Theme::light(), {700, 0}})}; }

  double height_for(const Frame& frame) const override {
    const DocumentLayout layout = layout_in(frame);
    double height = 0;
    for (const Strip& strip : layout.strips()) height += strip.height;
    return height;
  }

  void paint(QPainter& painter, const Frame& frame) const override {
    painter.save();
    const DocumentLayout layout = layout_in(frame);
    for (const Strip& strip : layout.strips()) {
      strip.paint(painter);
      painter.translate(0, strip.height);
    }
    painter.restore();
  }

  void write_data(CsvWriter& csv) const override {
    csv.row("table", "row", "column", "value");
    for (const TextTable& table : tables_) {
      for (std::size_t row = 1; row < table.rows.size(); ++row) {
        for (std::size_t i = 1; i < table.rows[row].size(); ++i)
          csv.row(table.title, table.rows[row][0], table.rows[0][i], table.rows[row][i]);
      }
    }
  }

  Json data() const override {
    const auto row_data = [](const std::vector<std::string>& cells) {
      return Json{{"cells", cells}};
    };
    const auto table_data = [&](const TextTable& each) {
      return Json{
          {"title", each.title}, {"rows", array_of(each.rows, row_data)}, {"note", each.note}};
    };
    return {{"kind", "tables"}, {"tables", array_of(tables_, table_data)}};
  }

 private:
  DocumentLayout layout_in(const Frame& frame) const {
    DocumentLayout layout(frame.theme,
                          std::min(frame.size.width() - (frame.exported ? 0 : 4), 900.0));
    for (const TextTable& table : tables_) layout.add_table(table);
    return layout;
  }

  std::vector<TextTable> tables_;
};

}  // namespace

void DocumentLayout::add_space(double height) {
  strips_.push_back({height, [](QPainter&) {}});
}

void DocumentLayout::add_heading(const QString& text, int size) {
  const QFont font = theme_.font(size, true);
  strips_.push_back(
      {size * 1.9,
       [=, color = theme_.text,
        line = QFontMetricsF(font).elidedText(text, Qt::ElideRight, width_)](QPainter& painter) {
         painter.setFont(font);
         painter.setPen(color);
         draw_text(painter, {0, size * 0.9}, line, Qt::AlignLeft);
       },
       true});
}

void DocumentLayout::add_paragraph(const QString& text, int size, const QColor& color) {
  if (text.isEmpty()) return;
  const QFont font = theme_.font(size);
  QTextLayout layout(text, font);
  QTextOption option;
  option.setWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
  layout.setTextOption(option);
  layout.beginLayout();
  for (QTextLine line = layout.createLine(); line.isValid(); line = layout.createLine()) {
    line.setLineWidth(width_);
    strips_.push_back(
        {size * 1.5, [=, words = text.mid(line.textStart(), line.textLength())](QPainter& painter) {
           painter.setFont(font);
           painter.setPen(color);
           draw_text(painter, {0, size * 0.85}, words, Qt::AlignLeft);
         }});
  }
  layout.endLayout();
}

void DocumentLayout::add_table(const TextTable& table) {
  const QFont font = theme_.font(width_ < 560 ? 10 : 12);
  std::vector<QStringList> rows;
  std::vector<double> widths(table.rows.at(0).size());
  for (const auto& row : table.rows) {
    QStringList& cells = rows.emplace_back();
    for (std::size_t i = 0; i < row.size(); ++i) {
      // The first column holds names, which are left as they were typed.
      static const QRegularExpression minus(R"((?<![^\s(])-(?=\d))");
      cells << (i == 0 ? qt(printable(row[i])) : qt(printable(row[i])).replace(minus, "−"));
      widths[i] = std::max(widths[i], std::min(text_width(font, cells.back()) + 1, 0.47 * width_));
    }
  }
  add_heading(qt(table.title), font.pixelSize() + 1);
  // The columns that do not fit go below, with the first column again.
  std::size_t next = 1;
  do {
    std::vector<std::size_t> columns{0};
    double used = widths[0];
    for (; next < widths.size() &&
           (columns.size() == 1 || used + kColumnGap + widths[next] <= width_);
         ++next) {
      used += kColumnGap + widths[next];
      columns.push_back(next);
    }
    const double gap = kColumnGap + (width_ - used) / static_cast<double>(std::max<std::size_t>(
                                                          columns.size() - 1, 1));
    for (const QStringList& row : rows)
      add_row(row, &row == rows.data(), columns, widths, gap, font);
    if (rows.size() < 12)
      std::ranges::for_each(std::span(strips_).last(rows.size()),
                            [](Strip& strip) { strip.keeps_with_next = true; });
    add_space(next < widths.size() ? 8 : 3);
  } while (next < widths.size());
  add_paragraph(qt(table.note), 10, theme_.muted);
  add_space(font.pixelSize());
}

void DocumentLayout::add_row(const QStringList& cells, bool is_header,
                             const std::vector<std::size_t>& columns,
                             const std::vector<double>& widths, double gap, const QFont& font) {
  const double height = font.pixelSize() * 1.8;
  const auto paint = [=, &theme = theme_, width = width_](QPainter& painter) {
    painter.setPen(QPen(is_header ? theme.muted : theme.raised, 0.7));
    painter.drawLine(QPointF(0, height), QPointF(width, height));
    painter.setFont(font);
    painter.setPen(is_header ? theme.axis : theme.text);
    double x = 0;
    for (const std::size_t i : columns) {
      draw_text(painter, {i == 0 ? x : x + widths[i], height / 2},
                elided(font, cells.value(static_cast<qsizetype>(i)), widths[i]),
                i == 0 ? Qt::AlignLeft : Qt::AlignRight);
      x += widths[i] + gap;
    }
  };
  strips_.push_back({height, paint, is_header});
}

void DocumentLayout::add_figure(const FigurePtr& figure, double height) {
  add_heading(figure->caption().title);
  strips_.push_back({height, [figure, frame = Frame{theme_, {width_, height}, kWholeFigure, true}](
                                 QPainter& painter) { paint_figure(painter, *figure, frame); }});
  add_space(16);
}

FigurePtr tables_figure(Caption caption, std::vector<TextTable> tables) {
  return std::make_shared<TablesFigure>(std::move(caption), std::move(tables));
}

FigurePtr stored_tables(Caption caption, const JsonReader& data) {
  std::vector<TextTable> tables;
  for (const JsonReader& each : data.sections("tables")) {
    TextTable& table = tables.emplace_back();
    table.title = each.text("title", "");
    table.note = each.text("note", "");
    for (const JsonReader& row : required_sections(each, "rows")) {
      const std::vector<std::string>& cells = table.rows.emplace_back(row.texts("cells"));
      if (cells.empty() || cells.size() > table.rows[0].size())
        throw row.invalid("cells", "from one to as many as the header has");
    }
  }
  return tables_figure(std::move(caption), std::move(tables));
}

void write_document(const fs::path& path, const Caption& caption,
                    const std::function<void(DocumentLayout&)>& fill) {
  QBuffer buffer;
  buffer.open(QIODevice::WriteOnly);
  QPdfWriter writer(&buffer);
  writer.setResolution(static_cast<int>(kLayoutDpi));
  writer.setPageSize(QPageSize(QPageSize::A4));
  writer.setPageMargins({});
  writer.setTitle(caption.title);
  writer.setCreator(QString("Residua ") + version());
  const QRectF body = QRectF(0, 0, writer.width(), writer.height()).adjusted(64, 60, -64, -70);
  DocumentLayout layout(Theme::print(), body.width());
  fill(layout);

  QPainter painter(&writer);
  const std::vector<Strip>& strips = layout.strips();
  double y = body.top();
  int page = 0;
  for (std::size_t i = 0; i < strips.size(); y += strips[i++].height) {
    double together = strips[i].height;
    for (std::size_t j = i; strips[j].keeps_with_next && j + 1 < strips.size(); ++j)
      together += strips[j + 1].height;
    if (page == 0 || (y + together > body.bottom() && y > body.top())) {
      if (page++ > 0) writer.newPage();
      y = body.top();
      painter.resetTransform();
      painter.setFont(text_font(9));
      painter.setPen(Theme::light().muted);
      draw_text(painter, {body.left(), body.bottom() + 30}, shortened(caption.title, 90),
                Qt::AlignLeft);
      draw_text(painter, {body.right(), body.bottom() + 30}, QString::number(page), Qt::AlignRight);
    }
    painter.setTransform(QTransform::fromTranslate(body.left(), y));
    strips[i].paint(painter);
  }
  painter.end();
  write_atomically(path, {buffer.data().data(), static_cast<std::size_t>(buffer.size())});
}

}  // namespace residua::ui
