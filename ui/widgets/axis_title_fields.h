#pragma once

#include <QFormLayout>
#include <QLineEdit>
#include <array>

#include "ui/charts/annotation.h"

namespace residua::ui {

/// A row of a form for each title that a figure's axes and colour bar have.
class AxisTitleFields {
 public:
  /// `own` are the figure's titles, and `given` the ones that the user has put in their place.
  /// `changed` is called on each edit.
  AxisTitleFields(
      QFormLayout& form, const AxisTitles& own, const AxisTitles& given,
      const std::function<void()>& changed = [] {});

  /// Those that differ from the figure's own.
  AxisTitles titles() const;

 private:
  AxisTitles own_;
  std::array<QLineEdit*, 3> fields_{};
};

}  // namespace residua::ui
