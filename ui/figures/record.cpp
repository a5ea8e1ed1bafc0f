#include "ui/figures/record.h"

#include <QBuffer>
#include <QImageReader>
#include <QJsonDocument>
#include <QPainter>
#include <QSvgGenerator>
#include <QSvgRenderer>
#include <QTemporaryDir>
#include <QXmlStreamReader>
#include <QtEndian>
#include <map>

#include <nlohmann/json.hpp>
#include <zlib.h>

#include "engine/core/strings.h"
#include "ui/figures/export.h"
#include "ui/figures/fields.h"
#include "ui/figures/stored_figures.h"

namespace residua::ui {
namespace {

constexpr const char* kRecordFormat = "residua-figure";
constexpr int kRecordVersion = 1;
constexpr Index kMaxRecordBytes = 100'000'000;

// For the figures that are mostly text: their drawing, and their numbers as CSV.
class StoredDrawing final : public Figure {
 public:
  StoredDrawing(Caption caption, const Fields& data)
      : Figure(std::move(caption)), data_(data.json()), svg_(data.text("svg").toUtf8()) {
    // A renderer would follow a link to some other file.
    size_ = svg_.contains("<image") || !svg_.startsWith("<?xml")
                ? QSizeF()
                : QSvgRenderer(svg_).viewBoxF().size();
    if (!(size_.width() >= 1 && size_.height() >= 1)) throw data.invalid("svg", "a drawing");
  }

  QSizeF natural_size() const override { return size_; }
  void paint(QPainter& painter, const Frame& frame) const override {
    QSvgRenderer(svg_).render(&painter, QRectF({}, size_.scaled(frame.size, Qt::KeepAspectRatio)));
  }
  void write_data(CsvWriter& csv) const override {
    csv.add_rows(data_["csv"].toString().toStdString());
  }
  QJsonObject data() const override { return data_; }

 private:
  QJsonObject data_;
  QByteArray svg_;
  QSizeF size_;
};

QJsonObject as_drawing(const Figure& figure, const ExportOptions& options) {
  Theme theme = Theme::light();
  theme.colors = options.colors;
  Frame frame{theme, figure.natural_size(), options.zoom, true};
  if (options.inches && figure.height_for(frame) > 0) {
    frame.size.setWidth(options.inches->width() * kLayoutDpi * kUsualPoints / options.font_points -
                        20);
    frame.size.setHeight(figure.height_for(frame));
  }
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
          {"csv", qt(read_file(table, kMaxRecordBytes))}};
}

FigurePtr figure_from(const Caption& caption, const Fields& data) {
  static const std::map<QString, FigurePtr (*)(Caption, const Fields&)> kKinds{
      {"plot", stored_plot},
      {"lists", stored_lists},
      {"heatmap", stored_heatmap},
      {"intervals", stored_intervals},
      {"histogram", stored_histogram},
      {"pattern", stored_pattern},
      {"pattern grid", stored_pattern_grid},
      {"head map", stored_head_map},
      {"eigenvalues", stored_eigen_plane},
      {"eigenvalue grid", stored_eigen_grid}};
  if (data.text("kind") == "drawing") return std::make_shared<StoredDrawing>(caption, data);
  const auto kind = kKinds.find(data.text("kind"));
  if (kind == kKinds.end()) throw data.invalid("kind", "a kind of figure that this Residua knows");
  return kind->second(caption, data);
}

Provenance read_provenance(const Fields& fields) {
  Provenance provenance{fields.bytes("model"),       fields.bytes("weights_hash"),
                        fields.bytes("device"),      fields.bytes("precision"),
                        fields.flag("folded", true), fields.whole("start_token", 0, INT32_MAX)};
  if (fields.has("seed")) provenance.seed = fields.json()["seed"].toInteger();
  for (const QString& each : fields.texts("interventions"))
    provenance.interventions.push_back(each.toStdString());
  return provenance;
}

QByteArray find_record(const fs::path& path) {
  QByteArray file = QByteArray::fromStdString(read_file(path, 4 * kMaxRecordBytes));
  if (file.startsWith("\x89PNG")) {
    QBuffer buffer(&file);
    return QImageReader(&buffer, "PNG").text("Residua").toLatin1();
  }
  QXmlStreamReader xml(file);
  while (!xml.atEnd()) {
    if (xml.readNext() == QXmlStreamReader::StartElement && xml.name() == u"metadata" &&
        xml.attributes().value("id") == u"residua")
      return xml.readElementText(QXmlStreamReader::SkipChildElements).toLatin1();
  }
  return {};
}

// qUncompress would go on past the size that the data states.
QByteArray inflated(const QByteArray& data, const fs::path& path) {
  uLongf size = data.size() > 4 ? qFromBigEndian<quint32>(data.constData()) : 0;
  QByteArray text(size <= kMaxRecordBytes ? static_cast<qsizetype>(size) : 0, 0);
  if (text.isEmpty() ||
      uncompress(reinterpret_cast<Bytef*>(text.data()), &size,
                 reinterpret_cast<const Bytef*>(data.constData()) + 4, data.size() - 4) != Z_OK)
    throw Error(path, "the data inside it is damaged", "Use the file as it was first exported");
  return text;
}

}  // namespace

QByteArray record_of(const Figure& figure, const ExportOptions& options) {
  const Caption& caption = figure.caption();
  const QJsonObject data = figure.data();
  QJsonObject record{
      {"format", kRecordFormat},
      {"format_version", kRecordVersion},
      {"title", caption.title},
      {"name", caption.file_stem},
      {"command", caption.command},
      {"provenance",
       QJsonDocument::fromJson(QByteArray::fromStdString(to_text(to_json(caption.provenance))))
           .object()},
      {"style", to_json(options)},
      {"data", data.isEmpty() ? as_drawing(figure, options) : data}};
  if (!options.view.isEmpty()) record["view"] = options.view;
  return qCompress(QJsonDocument(record).toJson(QJsonDocument::Compact)).toBase64();
}

bool is_exported_figure(const fs::path& path) {
  return format_of(path).value_or(ExportFormat::Csv) != ExportFormat::Csv && is_file(path);
}

FigureRecord read_record(const fs::path& path) {
  const QByteArray encoded = find_record(path);
  if (encoded.isEmpty()) {
    throw Error(path, "it holds no figure of Residua's",
                "Use an SVG or PNG that was exported with its data, and not saved again by another "
                "program");
  }
  const Fields record = Fields::parse(inflated(QByteArray::fromBase64(encoded), path), path,
                                      kRecordFormat, kRecordVersion);
  const Caption caption{record.text("title"), record.text("name").section('/', -1),
                        record.text("command"), read_provenance(record.section("provenance"))};
  ExportOptions options = read_options(record.section("style"));
  options.view = record.section("view").json();
  const Fields data = record.section("data");
  return {figure_from(caption, data), options, data.text("kind") != "drawing"};
}

FigurePtr detached(const Figure& figure) {
  const QJsonObject data = figure.data();
  return data.isEmpty() ? nullptr : figure_from(figure.caption(), {data, "The figure"});
}

}  // namespace residua::ui
