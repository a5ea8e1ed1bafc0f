#include "ui/panels/export_dialog.h"

#include <QCheckBox>
#include <QFileDialog>
#include <QImage>
#include <QSettings>
#include <QTimer>

#include "engine/analyses/request/input_files.h"
#include "engine/core/system.h"
#include "ui/saved/exported_figure.h"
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

/// Asks for a file and a style, and shows the result before it is written.
class ExportDialog final : public QDialog {
 public:
  ExportDialog(Workbench& bench, const FigureRecord& record, ExportFormat format, QWidget* parent)
      : QDialog(parent),
        bench_(bench),
        figure_(record.figure),
        source_(record.path),
        form_(new ExportForm(figure_, record.options)) {
    setWindowTitle("Restyle figure");
    setAttribute(Qt::WA_DeleteOnClose);
    preview_->setMinimumSize(kPreview + QSize(20, 20));
    preview_->setAlignment(Qt::AlignCenter);
    pin_->setToolTip("Keep it in the workspace, to come back to or to redraw");

    QHBoxLayout* buttons =
        make_row(8, {{summary_, 1}, each_row_, pin_, make_cancel_button(this), save_});
    QHBoxLayout* body = make_row(18, {{preview_, 1}, {form_, 0, Qt::AlignTop}});
    setLayout(make_column(14, {{body, 1}, make_file_row(), refusal_, buttons}, 16));
    pin_->hide();
    save_->setDefault(true);
    on_click(save_, this, &ExportDialog::accept);
    on_click(pin_, this, [this] {
      form_->remember();
      keep(form_->options());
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
    path_->setText((folder.exists() ? folder : QDir::current())
                       .filePath(figure_->caption().file_stem + ".svg"));
    set_format(place_of(format));
    path_->setFocus();
    draw_preview();
  }

  void offer_pin() { pin_->show(); }

  /// It is given the style of what is exported or pinned.
  std::function<void(const ExportOptions&)> keep = [](const ExportOptions&) {};

  void accept() override try {
    if (!save_->isEnabled()) return;
    const QFileInfo file(path());
    const fs::path output = path().toStdString();
    require_not_source(output, {figure_, {}, source_});
    require_not_input(output, bench_.prompt_file, InputKind::File, "the prompt");
    QSettings().setValue("export_folder", file.absolutePath());
    form_->remember();
    ExportOptions options = form_->options();
    keep(options);
    options.each_row = !each_row_->isHidden() && each_row_->isChecked();
    bench_.exporter.save(figure_, file.absoluteFilePath(), options);
    QDialog::accept();
  } catch (const Error& error) {
    refusal_->setText(error.what());
    refusal_->show();
  }

 private:
  QLayout* make_file_row() {
    QPushButton* browse = make_button("Browse…");
    QHBoxLayout* row = make_row(8, {format_, {path_, 1}, browse});
    format_->on_choice([this](int index) { set_format(index); });
    on_click(browse, this, &ExportDialog::browse);
    connect(path_, &QLineEdit::textChanged, this, &ExportDialog::refresh);
    connect(path_, &QLineEdit::textChanged, refusal_, &QWidget::hide);
    return row;
  }

  void set_format(int index) {
    format_->set_current(index);
    path_->setText(path().chopped(3) + kFormats.at(index).key);
    refresh();
  }

  void browse() {
    const QString extension = kFormats.at(format_->current()).key;
    // The button itself says when a file will be replaced.
    const QString chosen =
        QFileDialog::getSaveFileName(this, "Export figure", path(), "*." + extension, nullptr,
                                     QFileDialog::DontConfirmOverwrite);
    if (!chosen.isEmpty()) path_->setText(chosen);
  }

  void refresh() {
    // An empty name has no extension to go by.
    const ExportFormat format =
        format_of(path().toStdString()).value_or(kFormats.at(format_->current()).value);
    format_->set_current(place_of(format));
    form_->fit_to(format);
    each_row_->setVisible(format == ExportFormat::Csv && figure_->caption().write_rows);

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

  void draw_preview() {
    const QSizeF room = QSizeF(kPreview) * devicePixelRatio();
    picture_.compute(
        "Drawing the preview", [figure = figure_, options = form_->options(), room](const Task&) {
          return Preview{preview_image(*figure, options, room), shortfall(*figure, options)};
        });
  }

  void show_preview() {
    if (picture_.error()) preview_->setText(picture_.error()->what());
    if (!picture_.value()) return;
    QPixmap pixmap = QPixmap::fromImage(picture_.value()->image);
    pixmap.setDevicePixelRatio(devicePixelRatio());
    preview_->setPixmap(pixmap);
    refresh();
  }

  QString path() const {
    const std::string typed = path_->text().trimmed().toStdString();
    const QString name = qt(typed.starts_with('~') ? expand_path(typed).string() : typed);
    return format_of(typed) ? name : name + "." + kFormats.at(format_->current()).key;
  }

  Workbench& bench_;
  FigurePtr figure_;
  fs::path source_;
  Segments* format_ = new Segments("Format", format_labels());
  QLineEdit* path_ = make_field("File");
  ExportForm* form_;
  QLabel* summary_ = new ElidedLabel("hint");
  QLabel* refusal_ = make_paragraph({}, "warning");
  QLabel* preview_ = with_name("Preview", make_paragraph({}, "preview"));
  QCheckBox* each_row_ = new QCheckBox("Each row of the task");
  QPushButton* pin_ = make_button("Pin in this style");
  QPushButton* save_ = make_button("Export", "primary");
  QTimer pause_;
  struct Preview {
    QImage image;
    QString shortfall;
  };
  Computed<Preview> picture_{bench_.jobs, Lane::Interactive};
};

}  // namespace

void ask_to_export_figure(Workbench& bench, const FigurePtr& figure, ExportFormat format,
                          const QRectF& zoom, QWidget* parent) {
  const ExportOptions options{.zoom = zoom,
                              .annotation = bench.annotations.of(*figure),
                              .view = to_json(bench.views.capture_page())};
  auto* dialog = new ExportDialog(bench, {figure, options}, format, parent);
  dialog->setWindowTitle("Export figure");
  dialog->offer_pin();
  dialog->keep = [&bench, figure](const ExportOptions& used) {
    bench.annotations.set(*figure, used.annotation);
  };
  dialog->open();
}

void ask_to_export_board(Workbench& bench, const FigureRecord& record,
                         const std::function<void(const ExportOptions&)>& keep, QWidget* parent) {
  auto* dialog = new ExportDialog(bench, record, ExportFormat::Svg, parent);
  dialog->setWindowTitle("Export figure");
  dialog->keep = keep;
  dialog->open();
}

void ask_to_restyle(Workbench& bench, const FigureRecord& record, ExportFormat format,
                    QWidget* parent) {
  (new ExportDialog(bench, record, format, parent))->open();
}

}  // namespace residua::ui
