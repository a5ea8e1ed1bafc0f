#pragma once

#include <QDialog>
#include <QImage>
#include <QTimer>

#include "ui/charts/record.h"
#include "ui/state/workbench.h"

class QLabel;
class QLineEdit;
class QPushButton;

namespace residua::ui {

class ExportForm;
class Segments;

/// Asks for a file and a style, and shows the result before it is written.
class ExportDialog : public QDialog {
  Q_OBJECT

 public:
  /// For a figure that is on show, and so can be pinned.
  ExportDialog(Workbench& bench, const FigurePtr& figure, ExportFormat format, const QRectF& zoom,
               QWidget* parent);
  /// For one from an earlier export.
  ExportDialog(Workbench& bench, const FigureRecord& record, ExportFormat format, QWidget* parent);

  void accept() override;

 private:
  QLayout* make_file_row();
  void set_format(int index);
  void browse();
  void refresh();
  void draw_preview();
  void show_preview();
  QString path() const;

  Workbench& bench_;
  FigurePtr figure_;
  fs::path source_;
  Segments* format_;
  QLineEdit* path_;
  ExportForm* form_;
  QLabel* summary_;
  QLabel* preview_;
  QPushButton* pin_;
  QPushButton* save_;
  QTimer pause_;
  struct Preview {
    QImage image;
    QString shortfall;
  };
  Computed<Preview> picture_;
};

}  // namespace residua::ui
