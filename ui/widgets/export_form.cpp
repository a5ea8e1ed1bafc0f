#include "ui/widgets/export_form.h"

#include <QFontDatabase>
#include <QFormLayout>
#include <QSettings>

namespace residua::ui {
namespace {

// The choices of size: the figure's own, the presets, and any other.
constexpr int kOwnSize = 0;
constexpr int kCustomSize = kPresets.size() + 1;

QString range_setting(const QString& quantity) {
  return "export/range_" + QString(quantity.toUtf8().toHex());
}

QLayout* row_of(std::initializer_list<QWidget*> widgets) {
  QHBoxLayout* row = make_row(6);
  for (QWidget* each : widgets) row->addWidget(each);
  row->addStretch();
  return row;
}

// The place in the list of the preset that has the options' width and font size.
int preset_of(const ExportOptions& options) {
  const auto* found = std::ranges::find_if(kPresets, [&](const Preset& each) {
    return std::abs(each.millimetres - options.inches->width() * kMillimetresAnInch) < 0.01 &&
           each.font_points == options.font_points;
  });
  return static_cast<int>(found - kPresets.begin()) + 1;
}

Palette last_palette(const QSettings& last) {
  // The first release stored a place in this list, and not a key.
  const QList<Palette> numbered{Palette::Own, Palette::Blue, Palette::Red, Palette::Green,
                                Palette::Grey};
  const QString stored = last.value("export/palette").toString();
  return from_key<Palette>(stored.toStdString())
      .value_or(numbered.value(stored.toInt(), Palette::Own));
}

}  // namespace

ExportForm::ExportForm(FigurePtr figure, const ExportOptions& start)
    : figure_(std::move(figure)), start_(start) {
  lay_out();
  const QString family =
      start.annotation.font.family.isEmpty() ? Typeface{}.family : start.annotation.font.family;
  if (family_->findText(family) < 0) family_->addItem(family);
  family_->setCurrentText(family);
  const QSettings last;
  const bool fresh = !start.inches;
  const std::optional<ColorRange> own = figure_->color_range();
  const double shared = own && fresh ? last.value(range_setting(own->quantity)).toDouble() : 0;
  title_->setText(start.title.value_or(figure_->caption().title));
  title_->setCursorPosition(0);
  dpi_->setValue(start.dpi);
  font_->setValue(start.font_points);
  unit_->set_current(last.value("export/millimetres", true).toBool() ? 1 : 0);
  palette_->setCurrentIndex(
      palette_->findData(key_of(fresh ? last_palette(last) : start.colors.palette)));
  fixed_range_->setChecked(start.colors.limit || shared > 0);
  range_->setValue(start.colors.limit.value_or(shared > 0 ? shared : own ? own->limit : 1));
  range_->setSingleStep(range_->value() / 10);
  embed_->setChecked(!(fresh && last.value("export/strip").toBool()));
  preset_->setCurrentIndex(fresh
                               ? std::clamp(last.value("export/preset").toInt(), 0, kCustomSize - 1)
                               : preset_of(start));
  fresh ? apply_preset() : show_size(*start.inches);
  const FontChoice& font = start.annotation.font;

  font_->setValue(font.axis_points.value_or(font_->value()));
  title_size_->setValue(font.title_points.value_or(0));
  tick_size_->setValue(font.tick_points.value_or(0));
  if (fresh) fit_height();
  height_is_set_ =
      !fresh && start.inches != inches_at_width(*figure_, start.inches->width(), start);

  connect(preset_, &QComboBox::currentIndexChanged, this, &ExportForm::apply_preset);
  unit_->on_choice([this] { show_size(inches_); });
  for (QDoubleSpinBox* side : {width_, height_}) {
    connect(side, &QDoubleSpinBox::valueChanged, this, [this, side](double value) {
      (side == width_ ? inches_.rwidth() : inches_.rheight()) =
          std::clamp(value / units_an_inch(), 1.0, kMaxInches);
      if (side == width_) preset_->setCurrentIndex(kCustomSize);
      height_is_set_ = height_is_set_ || side == height_;
      fit_height();
    });
  }
  for (QDoubleSpinBox* box : {font_, title_size_, tick_size_})
    connect(box, &QDoubleSpinBox::valueChanged, this, &ExportForm::fit_height);
  connect(family_, &QComboBox::currentIndexChanged, this, &ExportForm::fit_height);
  connect(range_, &QDoubleSpinBox::valueChanged, this, &ExportForm::changed);
  for (QCheckBox* box : {fixed_range_, embed_})
    connect(box, &QCheckBox::toggled, this, &ExportForm::changed);
  connect(dpi_, &QSpinBox::valueChanged, this, &ExportForm::changed);
  connect(title_, &QLineEdit::textChanged, this, &ExportForm::fit_height);
  connect(palette_, &QComboBox::currentIndexChanged, this, &ExportForm::changed);
}

void ExportForm::lay_out() {
  preset_->addItem("The figure's own");
  for (const Preset& each : kPresets)
    preset_->addItem(QString("%1: %2 mm, %3 pt")
                         .arg(each.title)
                         .arg(qRound(each.millimetres))
                         .arg(each.font_points));
  preset_->addItem("Custom");
  font_->setRange(kMinPoints, kMaxPoints);
  font_->setSingleStep(0.5);
  font_->setSuffix(" pt");
  font_->setToolTip("This is the size of the axes' titles. All other text scales with it.");
  for (QDoubleSpinBox* box : {title_size_, tick_size_}) {
    // The step below the least size stands for none.
    box->setRange(kMinPoints - 0.5, kMaxPoints);
    box->setSpecialValueText("Auto");
    box->setSingleStep(0.5);
    box->setDecimals(1);
    box->setSuffix(" pt");
  }
  for (const QString& family : QFontDatabase::families(QFontDatabase::Latin)) {
    if (QFontDatabase::isSmoothlyScalable(family)) family_->addItem(family);
  }
  family_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  dpi_->setRange(kMinDpi, kMaxDpi);
  dpi_->setSingleStep(50);
  dpi_->setSuffix(" dpi");
  title_->setPlaceholderText("None");
  for (const auto& each : kChoices<Palette>) palette_->addItem(each.label, each.key);
  palette_->setToolTip(
      "The first colours are for values from zero, and the second for signed values.");
  range_->setDecimals(4);
  range_->setRange(1e-4, 1e9);
  fixed_range_->setToolTip("Later exports of the same quantity share this range.");
  embed_->setToolTip(
      "Residua can then open the SVG or PNG again. It holds the prompt, and the paths of local "
      "files.");
  for (QWidget* box : std::initializer_list<QWidget*>{width_, height_, font_, title_size_,
                                                      tick_size_, dpi_, range_})
    box->setFixedWidth(box == font_ || box == title_size_ || box == tick_size_ ? 70 : 80);

  auto* form = new QFormLayout(this);
  form->setContentsMargins(0, 0, 0, 0);
  form->setSpacing(8);
  form->addRow("Preset", preset_);
  form->addRow("Size", row_of({width_, make_label("×", "muted"), height_, unit_}));
  form->addRow("Resolution", row_of({dpi_}));
  form->addRow("Font", family_);
  form->addRow("Font sizes",
               row_of({make_label("Axes", "muted"), font_, make_label("Title", "muted"),
                       title_size_, make_label("Ticks", "muted"), tick_size_}));
  form->addRow("Title", title_);
  axis_titles_.emplace(*form, figure_->axis_titles(), start_.annotation.titles,
                       [this] { fit_height(); });
  form->addRow("Colours", palette_);
  form->addRow("Range", row_of({fixed_range_, range_}));
  form->addRow(embed_);
}

double ExportForm::units_an_inch() const { return unit_->current() == 0 ? 1 : kMillimetresAnInch; }

void ExportForm::show_size(QSizeF inches) {
  inches_ = inches;
  for (const auto& [side, length] :
       {std::pair(width_, inches.width()), std::pair(height_, inches.height())}) {
    const QSignalBlocker quiet(side);
    side->setDecimals(unit_->current() == 0 ? 2 : 1);
    side->setRange(units_an_inch(), kMaxInches * units_an_inch());
    side->setSingleStep(unit_->current() == 0 ? 0.25 : 5);
    side->setValue(length * units_an_inch());
  }
  emit changed();
}

void ExportForm::apply_preset() {
  const int chosen = preset_->currentIndex();
  if (chosen == kCustomSize) return;
  height_is_set_ = false;
  font_->setValue(preset_points());
  for (QDoubleSpinBox* box : {title_size_, tick_size_}) box->setValue(0);
  show_size(chosen == kOwnSize
                ? natural_inches(*figure_)
                : inches_at_width(*figure_,
                                  kPresets.at(chosen - 1).millimetres / kMillimetresAnInch,
                                  options()));
}

double ExportForm::preset_points() const {
  const int chosen = preset_->currentIndex();
  return chosen == kCustomSize ? start_.font_points
         : chosen == kOwnSize  ? kUsualPoints
                               : kPresets.at(chosen - 1).font_points;
}

void ExportForm::fit_height() {
  if (!height_is_set_ && inches_.isValid()) {
    inches_ = inches_at_width(*figure_, inches_.width(), options());
    const QSignalBlocker quiet(height_);
    height_->setValue(inches_.height() * units_an_inch());
  }
  emit changed();
}

ExportOptions ExportForm::options() const {
  ExportOptions options = start_;
  options.inches = inches_;
  options.dpi = dpi_->value();
  options.font_points = font_->value();
  options.title =
      title_->text() == figure_->caption().title ? std::nullopt : std::optional(title_->text());
  options.colors = {kChoices<Palette>.at(palette_->currentIndex()).value,
                    fixed_range_->isChecked() ? std::optional(range_->value()) : std::nullopt};
  options.annotation.titles = axis_titles_->titles();
  const auto chosen = [](const QDoubleSpinBox* box) {
    return box->value() < kMinPoints ? std::nullopt : std::optional(box->value());
  };
  options.annotation.font = {
      family_->currentText() == Typeface{}.family ? "" : family_->currentText(),
      chosen(title_size_), font_->value() == preset_points() ? std::nullopt : chosen(font_),
      chosen(tick_size_)};
  options.bare = !embed_->isChecked();
  return options;
}

void ExportForm::fit_to(ExportFormat format) {
  setEnabled(format != ExportFormat::Csv);
  dpi_->setEnabled(format == ExportFormat::Png);
  embed_->setText(format == ExportFormat::Pdf ? "Embed its provenance (only SVG and PNG reopen)"
                                              : "Embed its provenance, view and data");
  fixed_range_->setEnabled(figure_->color_range().has_value());
  range_->setEnabled(fixed_range_->isEnabled() && fixed_range_->isChecked());
}

void ExportForm::remember() const {
  QSettings last;
  if (preset_->currentIndex() != kCustomSize)
    last.setValue("export/preset", preset_->currentIndex());
  last.setValue("export/millimetres", unit_->current() == 1);
  last.setValue("export/palette", palette_->currentData());
  last.setValue("export/strip", !embed_->isChecked());
  if (const auto own = figure_->color_range())
    last.setValue(range_setting(own->quantity), options().colors.limit.value_or(0));
}

}  // namespace residua::ui
