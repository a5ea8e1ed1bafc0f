#pragma once

#include <QCheckBox>
#include <QComboBox>
#include <QDoubleSpinBox>
#include <QSpinBox>

#include "ui/charts/export.h"
#include "ui/widgets/axis_title_fields.h"
#include "ui/widgets/controls.h"

namespace residua::ui {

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
  /// Unless the user has set the height, it follows the width, the type and the titles.
  void fit_height();
  void show_size(QSizeF inches);
  double units_an_inch() const;
  double preset_points() const;

  FigurePtr figure_;
  ExportOptions start_;
  QSizeF inches_;
  bool height_is_set_ = false;
  std::optional<AxisTitleFields> axis_titles_;
  QComboBox* preset_ = with_name("Preset", new QComboBox);
  QDoubleSpinBox* width_ = with_name("Width", new QDoubleSpinBox);
  QDoubleSpinBox* height_ = with_name("Height", new QDoubleSpinBox);
  Segments* unit_ = new Segments("Unit", {"in", "mm"});
  QDoubleSpinBox* font_ = with_name("Font size", new QDoubleSpinBox);
  QComboBox* family_ = with_name("Font", new QComboBox);
  QDoubleSpinBox* title_size_ = with_name("Size of the title", new QDoubleSpinBox);
  QDoubleSpinBox* tick_size_ = with_name("Size of the ticks", new QDoubleSpinBox);
  QSpinBox* dpi_ = with_name("Resolution", new QSpinBox);
  QLineEdit* title_ = with_name("Title", new QLineEdit);
  QComboBox* palette_ = with_name("Colour scale", new QComboBox);
  QCheckBox* fixed_range_ = new QCheckBox("Fixed, to");
  QDoubleSpinBox* range_ = with_name("Colour range", new QDoubleSpinBox);
  QCheckBox* embed_ = new QCheckBox("Embed its provenance, view and data");
};

}  // namespace residua::ui
