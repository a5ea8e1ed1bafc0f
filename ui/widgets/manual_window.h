#pragma once

#include <QString>

class QWidget;

namespace residua::ui {

constexpr const char* kFirstManualPage = "docs/tour.md";
constexpr const char* kDefinitionsPage = "docs/definitions.md";

/// Opens the manual beside the window that holds `from`, or turns it to another page if it is open.
/// `address` is a page, and perhaps a heading: "docs/definitions.md#logit-lens".
void show_manual(QWidget* from, const QString& address);

}  // namespace residua::ui
