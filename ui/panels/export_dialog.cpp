#include "ui/panels/export_dialog.h"

#include <QFileDialog>
#include <QLineEdit>
#include <QSettings>

#include "engine/core/system.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/export_form.h"

namespace residua::ui {
namespace {

constexpr auto kFormats = kChoices<ExportFormat>;
constexpr QSize kPreview(560, 420);

int place_of(ExportFormat format) {
  return static_cast<int>(std::ranges::find(kFormats, format, &Choice<ExportFormat>::value) -
                          kFormats.begin());
}

QStringList format_labels() {
  QStringList labels;
  for (const auto& format : kFormats) labels << format.label;
  return labels;
}

}  // namespace

ExportDialog::ExportDialog(Workbench& bench, const FigurePtr& figure, ExportFormat format,
                           const QRectF& zoom, QWidget* parent)
    : ExportDialog(bench, {figure, {.zoom = zoom, .view = to_json(bench.views.capture_page())}},
                   format, parent) {
  setWindowTitle("Export figure");
  pin_->show();
}

ExportDialog::ExportDialog(Workbench& bench, const FigureRecord& record, ExportFormat format,
                           QWidget* parent)
    : QDialog(parent),
      bench_(bench),
      figure_(record.figure),
      source_(record.path),
      format_(new Segments("Format", format_labels())),
      path_(new QLineEdit),
      form_(new ExportForm(figure_, record.options)),
      summary_(new ElidedLabel("hint")),
      preview_(make_paragraph({}, "preview")),
      pin_(make_button("Pin in this style")),
      save_(make_button("Export", "primary")),
      picture_(bench.jobs, Lane::Interactive) {
  setWindowTitle("Restyle figure");
  setAttribute(Qt::WA_DeleteOnClose);
  preview_->setMinimumSize(kPreview + QSize(20, 20));
  preview_->setAlignment(Qt::AlignCenter);
  preview_->setAccessibleName("Preview");
  pin_->setToolTip("Keep it in the workspace, to come back to or to redraw");

  QPushButton* cancel = make_button("Cancel");
  QHBoxLayout* buttons = make_row(8);
  buttons->addWidget(summary_, 1);
  for (QPushButton* button : {pin_, cancel, save_}) buttons->addWidget(button);
  QHBoxLayout* body = make_row(18);
  body->addWidget(preview_, 1);
  body->addWidget(form_, 0, Qt::AlignTop);
  QVBoxLayout* column = make_column(14, 16);
  column->addLayout(body, 1);
  column->addLayout(make_file_row());
  column->addLayout(buttons);
  setLayout(column);
  pin_->hide();
  save_->setDefault(true);
  connect(cancel, &QPushButton::clicked, this, &QDialog::reject);
  connect(save_, &QPushButton::clicked, this, &ExportDialog::accept);
  connect(pin_, &QPushButton::clicked, this, [this] {
    form_->remember();
    bench_.workspace.pin(*figure_, form_->options());
    reject();
  });

  pause_.setSingleShot(true);
  connect(&pause_, &QTimer::timeout, this, &ExportDialog::draw_preview);
  connect(&picture_, &Job::changed, this, &ExportDialog::show_preview);
  connect(form_, &ExportForm::changed, this, [this] {
    refresh();
    pause_.start(40);
  });
  const QDir folder(QSettings().value("export_folder", QDir::currentPath()).toString());
  path_->setText(
      (folder.exists() ? folder : QDir::current()).filePath(figure_->caption().file_stem + ".svg"));
  set_format(place_of(format));
  path_->setFocus();
  draw_preview();
}

QLayout* ExportDialog::make_file_row() {
  path_->setAccessibleName("File");
  QPushButton* browse = make_button("Browse…");
  QHBoxLayout* row = make_row(8);
  row->addWidget(format_);
  row->addWidget(path_, 1);
  row->addWidget(browse);
  format_->on_choice([this](int index) { set_format(index); });
  connect(browse, &QPushButton::clicked, this, &ExportDialog::browse);
  connect(path_, &QLineEdit::textChanged, this, &ExportDialog::refresh);
  return row;
}

QString ExportDialog::path() const {
  const std::string typed = path_->text().trimmed().toStdString();
  const QString name = qt(typed.starts_with('~') ? expand_path(typed).string() : typed);
  return format_of(typed) ? name : name + "." + kFormats.at(format_->current()).key;
}

void ExportDialog::set_format(int index) {
  format_->set_current(index);
  path_->setText(path().chopped(3) + kFormats.at(index).key);
  refresh();
}

void ExportDialog::browse() {
  const QString extension = kFormats.at(format_->current()).key;
  // The button itself says when a file will be replaced.
  const QString chosen = QFileDialog::getSaveFileName(
      this, "Export figure", path(), "*." + extension, nullptr, QFileDialog::DontConfirmOverwrite);
  if (!chosen.isEmpty()) path_->setText(chosen);
}

void ExportDialog::refresh() {
  // An empty name has no extension to go by.
  const ExportFormat format =
      format_of(path().toStdString()).value_or(kFormats.at(format_->current()).value);
  format_->set_current(place_of(format));
  form_->fit_to(format);

  const QFileInfo file(path());
  const bool possible = !file.completeBaseName().isEmpty() && file.dir().exists();
  const QSize pixels = (*form_->options().inches * form_->options().dpi).toSize();
  QString summary = format == ExportFormat::Png
                        ? QString("%1 × %2 pixels.").arg(pixels.width()).arg(pixels.height())
                    : format == ExportFormat::Csv ? "The figure's numbers."
                                                  : "Vector art with real text.";
  if (picture_.value() && !picture_.value()->shortfall.isEmpty() && format != ExportFormat::Csv)
    summary = picture_.value()->shortfall;
  if (file.exists()) summary += " This file exists already.";
  summary_->setText(possible ? summary : "Name a file in a folder that exists.");
  save_->setText(file.exists() ? "Replace" : "Export");
  save_->setEnabled(possible);
}

void ExportDialog::draw_preview() {
  ExportOptions small = form_->options();
  const QSizeF room = QSizeF(kPreview) * devicePixelRatio();
  const double dpi =
      std::min(room.width() / small.inches->width(), room.height() / small.inches->height());
  // Twice as fine as it is shown: small text then keeps its shape.
  small.dpi = std::max(static_cast<int>(2 * dpi), 1);
  picture_.compute("Drawing the preview", [figure = figure_, small, room](const Task&) {
    return Preview{render_image(*figure, small)
                       .scaled(room.toSize(), Qt::KeepAspectRatio, Qt::SmoothTransformation),
                   shortfall(*figure, small)};
  });
}

void ExportDialog::show_preview() {
  if (picture_.error()) preview_->setText(picture_.error()->what());
  if (!picture_.value()) return;
  QPixmap pixmap = QPixmap::fromImage(picture_.value()->image);
  pixmap.setDevicePixelRatio(devicePixelRatio());
  preview_->setPixmap(pixmap);
  refresh();
}

void ExportDialog::accept() {
  if (!save_->isEnabled()) return;
  const QFileInfo file(path());
  QSettings().setValue("export_folder", file.absolutePath());
  form_->remember();
  bench_.exporter.save(figure_, file.absoluteFilePath(), form_->options(), source_);
  QDialog::accept();
}

}  // namespace residua::ui
