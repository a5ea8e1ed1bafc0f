#pragma once

#include "ui/charts/page.h"

namespace residua::test {

/// The options that `--preset` gives this figure, over `base`.
ui::ExportOptions preset_options(const ui::Figure& figure, const ui::Preset& preset,
                                 ui::ExportOptions base = {});

/// In pixels of a 96 dpi layout.
ui::Ink ink_on_page(const ui::Figure& figure, const ui::ExportOptions& options);

/// A line for each text that overlaps another, is crossed by a wire or a line of data, leaves the
/// page, is under 5 pt or is in a second typeface, and for each title that is cut short.
QString text_faults(const ui::Figure& figure, const ui::ExportOptions& options);
/// The same at every preset.
QString text_faults_at_presets(const ui::Figure& figure, const ui::ExportOptions& base = {});

}  // namespace residua::test
