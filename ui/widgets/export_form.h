#pragma once

#include <QWidget>

#include "ui/charts/export.h"

class QCheckBox;
class QComboBox;
class QDoubleSpinBox;
class QLineEdit;
class QSpinBox;

namespace residua::ui {

class Segments;

/// The controls for an export's size, type and colours.
class ExportForm : public QWidget {
  Q_OBJECT

 public:
  /// With no size in `start`, it takes the preset that was last used.
  ExportForm(FigurePtr figure, const ExportOptions& start);

  ExportOptions options() const;
  /// Disables what the format has no use for.
  void fit_to(ExportFormat format);
  /// For the next export, so that a paper's figures match.
  void remember() const;

 signals:
  void changed();

 private:
  void lay_out();
  void apply_preset();
  void show_size(QSizeF inches);
  double units_an_inch() const;

  FigurePtr figure_;
  ExportOptions start_;
  QSizeF inches_;
  QComboBox* preset_;
  QDoubleSpinBox* width_;
  QDoubleSpinBox* height_;
  Segments* unit_;
  QDoubleSpinBox* font_;
  QSpinBox* dpi_;
  QLineEdit* title_;
  QComboBox* palette_;
  QCheckBox* fixed_range_;
  QDoubleSpinBox* range_;
  QCheckBox* embed_;
};

}  // namespace residua::ui
