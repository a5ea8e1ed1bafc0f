#pragma once

#include <QWidget>

#include "ui/state/workbench.h"

namespace residua::ui {

// What a panel says when it cannot be drawn.
constexpr const char* kNeedsModel =
    "This needs the model that the index was made from. Press “Open its model”, above.";
const char* why_no_index(NeuronStore& neurons);

/// The index, its list of neurons, and the selected one.
QWidget* make_neurons_page(Workbench& bench);
QWidget* make_index_bar(Workbench& bench);
QWidget* make_dictionary_bar(Workbench& bench);
QWidget* make_unit_list(Workbench& bench);
/// The selected unit's name, label and note, and its Ablate button.
QWidget* make_unit_header(Workbench& bench);

class AnalysisPanel;
/// Makes a click on one of the panel's units open that unit's overview.
void open_picked_units(Workbench& bench, AnalysisPanel* panel);

void ask_what_to_scan(Workbench& bench, QWidget* parent);
void ask_for_dictionary(Workbench& bench, QWidget* parent);
void ask_to_import_labels(Workbench& bench, QWidget* parent);
void ask_to_export_labels(Workbench& bench, QWidget* parent);
/// Opens a file dialog, and then the index that is chosen: as the open one, or as the other.
void ask_for_index(NeuronStore& neurons, QWidget* parent, bool as_other = false);

}  // namespace residua::ui
