#pragma once

#include "engine/core/text_table.h"
#include "engine/study/report.h"

namespace residua::study {

/// Safe to show while the study is blind.
TextTable progress_table(const Study& study);
/// Those that have anything to say.
std::vector<TextTable> tables_of(const Report& report);

struct ExampleItem {
  std::string caption;  ///< "SoLU, neuron 0.12. Interpretable: yes. Rule: numbers"
  std::vector<Passage> snippets;
};

/// For each arm, its first unit with a yes and its first with a no, in the order of the items' ids,
/// so that nobody has picked them. Each has five snippets, evenly spaced by strength.
std::vector<ExampleItem> examples_of(const Report& report);

/// The result, the tables, the examples and the methods.
std::string terminal_text_of(const Report& report);

}  // namespace residua::study
