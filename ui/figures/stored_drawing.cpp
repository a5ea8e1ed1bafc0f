// For the figures that are mostly text, an export keeps their drawing, and their numbers as CSV.

#include "ui/figures/stored_drawing.h"

#include <QBuffer>
#include <QPainter>
#include <QSvgGenerator>
#include <QSvgRenderer>
#include <QTemporaryDir>
#include <QXmlStreamReader>
#include <algorithm>

#include "ui/figures/export.h"
#include "ui/figures/fields.h"

namespace residua::ui {
namespace {

struct DrawnText {
  QTransform transform;
  QPointF at;
  QFont font;
  QColor color;
  QString text;
};

// As QSvgGenerator writes them: each group has its whole transform, and each text its whole font.
QTransform transform_in(const QXmlStreamAttributes& group) {
  const QStringList parts =
      group.value("transform").toString().section('(', 1).remove(')').split(',');
  const auto part = [&](int i) { return parts[i].toDouble(); };
  return parts.size() == 6 ? QTransform(part(0), part(1), part(2), part(3), part(4), part(5))
                           : QTransform();
}

QFont font_in(const QXmlStreamAttributes& text) {
  const int size = std::clamp(text.value("font-size").toInt(), 1, 100);
  return text.value("font-family").contains(u"Mono")
             ? token_font(size)
             : text_font(size, text.value("font-weight").toInt() > 400);
}

class StoredDrawing final : public Figure {
 public:
  StoredDrawing(Caption caption, const Fields& data)
      : Figure(std::move(caption)), data_(data.json()) {
    if (split(data.text("svg"))) size_ = QSvgRenderer(shapes_).viewBoxF().size();
    if (!(size_.width() >= 1 && size_.height() >= 1)) throw data.invalid("svg", "a drawing");
  }

  QSizeF natural_size() const override { return size_; }
  double height_for(const Frame& frame) const override {
    return size_.height() * frame.size.width() / size_.width();
  }

  void paint(QPainter& painter, const Frame& frame) const override {
    const double scale = size_.scaled(frame.size, Qt::KeepAspectRatio).width() / size_.width();
    painter.scale(scale, scale);
    QSvgRenderer(shapes_).render(&painter, QRectF({}, size_));
    const QTransform page = painter.transform();
    for (const DrawnText& each : texts_) {
      painter.setTransform(each.transform * page);
      painter.setFont(each.font);
      painter.setPen(each.color);
      painter.drawText(each.at, each.text);
    }
  }

  void write_data(CsvWriter& csv) const override {
    csv.add_rows(data_["csv"].toString().toStdString());
  }
  QJsonObject data() const override { return data_; }

 private:
  // The renderer would turn text into outlines, and follow a link to some other file.
  bool split(const QString& svg) {
    QXmlStreamReader xml(svg);
    xml.setNamespaceProcessing(false);
    QXmlStreamWriter shapes(&shapes_);
    QTransform transform;
    while (!xml.atEnd()) {
      xml.readNext();
      const QXmlStreamAttributes own = xml.attributes();
      if (xml.isEndElement()) shapes.writeEndElement();
      if (!xml.isStartElement()) continue;
      if (std::ranges::any_of(own, [](const QXmlStreamAttribute& each) {
            return each.qualifiedName().endsWith(u"href") &&
                   !each.value().startsWith(u"data:image/png;base64,");
          }))
        return false;
      if (xml.name() == u"g") transform = transform_in(own);
      if (xml.name() == u"text") {
        texts_.push_back({transform, QPointF(own.value("x").toDouble(), own.value("y").toDouble()),
                          font_in(own), QColor(own.value("fill").toString()),
                          xml.readElementText()});
        continue;
      }
      shapes.writeStartElement(xml.qualifiedName().toString());
      for (const QXmlStreamAttribute& each : own)
        shapes.writeAttribute(each.qualifiedName().toString(), each.value().toString());
    }
    return !xml.hasError();
  }

  QJsonObject data_;
  QByteArray shapes_;
  std::vector<DrawnText> texts_;
  QSizeF size_;
};

}  // namespace

QJsonObject drawing_data(const Figure& figure, const ExportOptions& options) {
  Theme theme = Theme::light();
  theme.colors = options.colors;
  Frame frame{theme, figure_area(figure, options), options.zoom, true};
  if (const double flowed = figure.height_for(frame); flowed > 0) frame.size.setHeight(flowed);
  QBuffer buffer;
  QSvgGenerator generator;
  generator.setOutputDevice(&buffer);
  generator.setResolution(static_cast<int>(kLayoutDpi));
  generator.setViewBox(QRectF({}, frame.size));
  {
    QPainter painter(&generator);
    figure.paint(painter, frame);
  }
  const QTemporaryDir folder;
  if (!folder.isValid()) throw Error("No temporary folder can be made", "Check TMPDIR");
  const fs::path table = folder.filePath("data.csv").toStdString();
  export_figure(figure, table, {});
  return {{"kind", "drawing"},
          {"svg", QString::fromUtf8(buffer.data())},
          {"csv", qt(read_file(table, kMaxJsonBytes))}};
}

FigurePtr stored_drawing(Caption caption, const Fields& data) {
  return std::make_shared<StoredDrawing>(std::move(caption), data);
}

}  // namespace residua::ui
