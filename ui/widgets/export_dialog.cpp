#include "ui/widgets/export_dialog.h"

#include <QFileDialog>
#include <QFormLayout>
#include <QLineEdit>
#include <QSettings>
#include <QSpinBox>

#include "engine/core/system.h"
#include "ui/widgets/controls.h"

namespace residua::ui {
namespace {

constexpr std::array kExtensions{"svg", "pdf", "png", "csv"};  // in the order of ExportFormat
constexpr QSize kPreview(520, 320);

QDoubleSpinBox* make_inches(const QString& name, double value) {
  auto* box = new QDoubleSpinBox;
  box->setAccessibleName(name);
  box->setRange(1, kMaxInches);
  box->setSingleStep(0.25);
  box->setSuffix(" in");
  box->setValue(value);
  return box;
}

}  // namespace

ExportDialog::ExportDialog(Exporter& exporter, FigurePtr figure, ExportFormat format,
                           const QRectF& zoom, QWidget* parent)
    : QDialog(parent),
      exporter_(exporter),
      figure_(std::move(figure)),
      zoom_(zoom),
      format_(new Segments("Format", {"SVG", "PDF", "PNG", "CSV"})),
      path_(new QLineEdit),
      width_(make_inches("Width", natural_inches(*figure_).width())),
      height_(make_inches("Height", natural_inches(*figure_).height())),
      dpi_(new QSpinBox),
      summary_(new ElidedLabel("hint")),
      preview_(make_label({}, "preview")),
      save_(make_button("Export", "primary")) {
  setWindowTitle("Export figure");
  setAttribute(Qt::WA_DeleteOnClose);
  preview_->setMinimumSize(kPreview + QSize(20, 20));
  preview_->setAlignment(Qt::AlignCenter);
  preview_->setAccessibleName("Preview");

  QPushButton* cancel = make_button("Cancel");
  QHBoxLayout* buttons = make_row(8);
  buttons->addWidget(summary_, 1);
  buttons->addWidget(cancel);
  buttons->addWidget(save_);
  QVBoxLayout* column = make_column(14, 16);
  column->addWidget(preview_, 1);
  column->addLayout(make_form());
  column->addLayout(buttons);
  setLayout(column);
  save_->setDefault(true);
  connect(cancel, &QPushButton::clicked, this, &QDialog::reject);
  connect(save_, &QPushButton::clicked, this, &ExportDialog::accept);

  pause_.setSingleShot(true);
  connect(&pause_, &QTimer::timeout, this, &ExportDialog::draw_preview);
  const QDir folder(QSettings().value("export_folder", QDir::currentPath()).toString());
  path_->setText(
      (folder.exists() ? folder : QDir::current()).filePath(figure_->caption().file_stem + ".svg"));
  set_format(static_cast<int>(format));
  path_->setFocus();
  pause_.start(0);
}

QFormLayout* ExportDialog::make_form() {
  path_->setAccessibleName("File");
  dpi_->setAccessibleName("Resolution");
  dpi_->setRange(kMinDpi, kMaxDpi);
  dpi_->setSingleStep(50);
  dpi_->setValue(ExportOptions{}.dpi);
  dpi_->setSuffix(" dpi");
  QPushButton* browse = make_button("Browse…");

  QHBoxLayout* file = make_row(8);
  file->addWidget(path_, 1);
  file->addWidget(browse);
  QHBoxLayout* size = make_row(8);
  size->addWidget(width_);
  size->addWidget(make_label("×", "muted"));
  size->addWidget(height_);
  size->addWidget(make_label("at", "muted"));
  size->addWidget(dpi_);
  size->addStretch();
  auto* form = new QFormLayout;
  form->setSpacing(10);
  form->addRow("Format", format_);
  form->addRow("File", file);
  form->addRow("Size", size);

  format_->on_choice([this](int index) { set_format(index); });
  connect(browse, &QPushButton::clicked, this, &ExportDialog::browse);
  connect(path_, &QLineEdit::textChanged, this, &ExportDialog::refresh);
  connect(dpi_, &QSpinBox::valueChanged, this, &ExportDialog::refresh);
  for (QDoubleSpinBox* side : {width_, height_}) {
    connect(side, &QDoubleSpinBox::valueChanged, this, [this] {
      refresh();
      pause_.start(80);
    });
  }
  return form;
}

QString ExportDialog::path() const {
  const std::string typed = path_->text().trimmed().toStdString();
  const QString name = qt(typed.starts_with('~') ? expand_path(typed).string() : typed);
  return format_of(typed) ? name : name + "." + kExtensions.at(format_->current());
}

ExportOptions ExportDialog::options() const {
  return {QSizeF(width_->value(), height_->value()), dpi_->value(), zoom_};
}

void ExportDialog::set_format(int index) {
  format_->set_current(index);
  path_->setText(path().chopped(3) + kExtensions.at(index));
  refresh();
}

void ExportDialog::browse() {
  const QString extension = kExtensions.at(format_->current());
  // The button itself says when a file will be replaced.
  const QString chosen = QFileDialog::getSaveFileName(
      this, "Export figure", path(), "*." + extension, nullptr, QFileDialog::DontConfirmOverwrite);
  if (!chosen.isEmpty()) path_->setText(chosen);
}

void ExportDialog::refresh() {
  // An empty name has no extension to go by.
  const ExportFormat format =
      format_of(path().toStdString()).value_or(static_cast<ExportFormat>(format_->current()));
  format_->set_current(static_cast<int>(format));
  width_->setEnabled(format != ExportFormat::Csv);
  height_->setEnabled(format != ExportFormat::Csv);
  dpi_->setEnabled(format == ExportFormat::Png);

  const QFileInfo file(path());
  const bool possible = !file.completeBaseName().isEmpty() && file.dir().exists();
  const QSize pixels = (*options().inches * dpi_->value()).toSize();
  QString summary = format == ExportFormat::Png
                        ? QString("%1 × %2 pixels.").arg(pixels.width()).arg(pixels.height())
                    : format == ExportFormat::Csv ? "The figure's numbers, in full."
                                                  : "Vector art with real text.";
  if (file.exists()) summary += " This file exists already.";
  summary_->setText(possible ? summary : "Name a file in a folder that exists.");
  save_->setText(file.exists() ? "Replace" : "Export");
  save_->setEnabled(possible);
}

void ExportDialog::draw_preview() {
  ExportOptions small = options();
  const QSizeF room = QSizeF(kPreview) * devicePixelRatio();
  const double dpi = std::min(room.width() / width_->value(), room.height() / height_->value());
  // Twice as fine as it is shown: small text then keeps its shape.
  small.dpi = std::max(static_cast<int>(2 * dpi), 1);
  QPixmap pixmap =
      QPixmap::fromImage(render_image(*figure_, small)
                             .scaled(room.toSize(), Qt::KeepAspectRatio, Qt::SmoothTransformation));
  pixmap.setDevicePixelRatio(devicePixelRatio());
  preview_->setPixmap(pixmap);
}

void ExportDialog::accept() {
  if (!save_->isEnabled()) return;
  const QFileInfo file(path());
  QSettings().setValue("export_folder", file.absolutePath());
  exporter_.save(figure_, file.absoluteFilePath(), options());
  QDialog::accept();
}

}  // namespace residua::ui
