#pragma once

#include "engine/paths/breakdown.h"
#include "ui/charts/ranked_lists.h"

namespace residua::ui {

/// "L9H9", "MLP 10", "Attention biases"
Wording title_of(const Component& component);
/// What a click on a head, an MLP or a unit leads to.
Target target_of(const Component& component);

/// The places of the parts, from the largest in size now or before.
std::vector<Index> ranked_parts(const Breakdown& now, const Breakdown* before);
/// The parts that are largest in size, then the others together, the remainder and the total. A
/// head's row leads to itself, or with a `reader` to that head with this one as its partner.
RankedList breakdown_list(const QString& title, const Breakdown& now, const Breakdown* before,
                          Index top, std::optional<HeadId> reader = {});

struct NamedBreakdown {
  std::string of;
  Breakdown now;
  std::optional<Breakdown> before;
};

/// Writes a row for every part, the remainder and the total: `of`, name, value, any value before,
/// and a mean's standard error.
std::function<void(CsvWriter&)> breakdown_data(std::vector<NamedBreakdown> all);
/// "remainder 0.0001"
QString remainder_text(float remainder);

}  // namespace residua::ui
