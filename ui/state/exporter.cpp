#include "ui/state/exporter.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QImage>

namespace residua::ui {

void Exporter::save(const FigurePtr& figure, const QString& path, const ExportOptions& options) {
  start([this, figure, path, options](const Task&) {
    export_figure(*figure, path.toStdString(), options);
    return [this, path] { emit done("Saved " + path); };
  });
}

void Exporter::copy_image(const FigurePtr& figure, const ExportOptions& options) {
  start([this, figure, options](const Task&) {
    return [this, image = render_image(*figure, options)] {
      QGuiApplication::clipboard()->setImage(image);
      emit done("Copied the image");
    };
  });
}

void Exporter::copy_command(const Figure& figure) {
  const Caption& caption = figure.caption();
  QGuiApplication::clipboard()->setText(caption.command + " -o " + caption.file_stem + ".svg");
  emit done("Copied the command");
}

void Exporter::start(const Job::Work& work) {
  auto* job = new Job(runner_, Lane::Files, this);
  connect(job, &Job::changed, this, [this, job] {
    if (job->error()) emit failed(*job->error());
    if (job->state() != Job::State::Running) job->deleteLater();
  });
  job->start("Exporting", work);
}

}  // namespace residua::ui
