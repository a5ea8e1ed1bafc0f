#pragma once

#include <QDialog>
#include <QTimer>

#include "ui/state/exporter.h"

class QDoubleSpinBox;
class QFormLayout;
class QLabel;
class QLineEdit;
class QPushButton;
class QSpinBox;

namespace residua::ui {

class Segments;

/// Asks for a file, a size and a resolution, and shows the result before it is written.
class ExportDialog : public QDialog {
  Q_OBJECT

 public:
  ExportDialog(Exporter& exporter, FigurePtr figure, ExportFormat format, const QRectF& zoom,
               QWidget* parent);

  void accept() override;

 private:
  QFormLayout* make_form();
  void set_format(int index);
  void browse();
  void refresh();
  void draw_preview();
  QString path() const;
  ExportOptions options() const;

  Exporter& exporter_;
  FigurePtr figure_;
  QRectF zoom_;
  Segments* format_;
  QLineEdit* path_;
  QDoubleSpinBox* width_;
  QDoubleSpinBox* height_;
  QSpinBox* dpi_;
  QLabel* summary_;
  QLabel* preview_;
  QPushButton* save_;
  QTimer pause_;
};

}  // namespace residua::ui
