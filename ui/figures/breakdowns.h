#pragma once

#include "engine/paths/breakdown.h"
#include "ui/charts/ranked_lists.h"

namespace residua::ui {

/// "Head 9.9", "MLP 10", "Attn biases"
QString title_of(const Component& component);

/// The parts that are largest in size, then the others together, the remainder and the total. A
/// head's row leads to itself, or with a `reader` to that head with this one as its partner.
RankedList breakdown_list(const QString& title, const Breakdown& now, const Breakdown* before,
                          Index top, std::optional<HeadId> reader = {});
/// A row for every part, the remainder and the total: `of`, name, value, and any value before.
void write_breakdown(CsvWriter& csv, const char* of, const Breakdown& now, const Breakdown* before);
/// "remainder 0.0001"
QString remainder_text(float remainder);

}  // namespace residua::ui
