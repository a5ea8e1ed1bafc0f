#include "ui/charts/document_layout.h"

#include <QBuffer>
#include <QPainter>
#include <QPdfWriter>
#include <QTextLayout>

#include "engine/core/atomic_file.h"
#include "engine/core/strings.h"
#include "ui/charts/export.h"
#include "ui/charts/painting.h"
#include "ui/charts/stored_figures.h"

namespace residua::ui {
namespace {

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
    const DocumentLayout layout = layout_in(shrink_to_fit(painter, *this, frame));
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
    DocumentLayout layout(frame.theme, std::min(frame.size.width() - 4, 900.0));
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
  const QFont font = text_font(size, true);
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
  QTextLayout layout(text, text_font(size));
  QTextOption option;
  option.setWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
  layout.setTextOption(option);
  layout.beginLayout();
  for (QTextLine line = layout.createLine(); line.isValid(); line = layout.createLine()) {
    line.setLineWidth(width_);
    strips_.push_back(
        {size * 1.5, [=, words = text.mid(line.textStart(), line.textLength())](QPainter& painter) {
           painter.setFont(text_font(size));
           painter.setPen(color);
           draw_text(painter, {0, size * 0.85}, words, Qt::AlignLeft);
         }});
  }
  layout.endLayout();
}

void DocumentLayout::add_table(const TextTable& table) {
  constexpr int kSize = 12;
  constexpr double kGap = 14;
  const QFontMetricsF metrics(text_font(kSize));
  std::vector<double> widths(table.rows.at(0).size());
  for (const auto& row : table.rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i],
                           std::min(metrics.horizontalAdvance(qt(printable(row[i]))) + 1, 240.0));
    }
  }
  const auto gaps = static_cast<double>(std::max<std::size_t>(widths.size() - 1, 1));
  const double needed = std::reduce(widths.begin(), widths.end());
  // A table that is too wide is drawn smaller, and never cut.
  const double scale = std::min(1.0, width_ / (needed + gaps * kGap));
  const double gap = (width_ / scale - needed) / gaps;
  add_heading(qt(table.title));
  for (const auto& row : table.rows) {
    const bool header = &row == table.rows.data();
    const auto paint = [=, &theme = theme_, width = width_](QPainter& painter) {
      painter.setPen(header ? theme.border : theme.raised);
      painter.drawLine(QPointF(0, 22), QPointF(width, 22));
      painter.save();
      painter.scale(scale, scale);
      painter.setFont(text_font(kSize));
      painter.setPen(header ? theme.muted : theme.text);
      double x = 0;
      for (std::size_t i = 0; i < row.size(); x += widths[i++] + gap) {
        draw_text(painter, {i == 0 ? x : x + widths[i], 11 / scale},
                  metrics.elidedText(qt(printable(row[i])), Qt::ElideMiddle, widths[i]),
                  i == 0 ? Qt::AlignLeft : Qt::AlignRight);
      }
      painter.restore();
    };
    strips_.push_back({23, paint, header || table.rows.size() < 12});
  }
  add_space(3);
  add_paragraph(qt(table.note), 10, theme_.muted);
  add_space(16);
}

void DocumentLayout::add_figure(const FigurePtr& figure, double height) {
  add_heading(figure->caption().title);
  strips_.push_back({height, [figure, frame = Frame{theme_, {width_, height}, kWholeFigure, true}](
                                 QPainter& painter) {
                       painter.save();
                       figure->paint(painter, frame);
                       painter.restore();
                     }});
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
  DocumentLayout layout(Theme::light(), body.width());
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
