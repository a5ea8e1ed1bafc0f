#include "ui/figures/breakdowns.h"

#include "ui/figures/unit_names.h"

namespace residua::ui {

QString title_of(const Component& component) {
  using enum Component::Kind;
  switch (component.kind) {
    case HeadOutput:
      return "Head " + qt(component.name());
    case Mlp:
      return QString("MLP %1").arg(component.layer);
    case OneUnit:
      return title_of(*component.unit);
    case Embed:
      return "Embedding";
    case Positions:
      return "Position";
    case AttentionBias:
      return "Attn biases";
    case QueryBias:
      return "Query bias";
    case KeyBias:
      return "Key bias";
    case UnembedBias:
      return "Unembed bias";
    case SoftCap:
      return "Soft cap";
    default:
      return qt(component.name());
  }
}

namespace {

ListRow part_row(const Part& part, const Breakdown* before, std::optional<HeadId> reader) {
  ListRow row{title_of(part.component), part.value};
  if (before != nullptr) row.before = before->of(part.component);
  if (part.component.is_head())
    row.target = reader ? Target{.head = reader, .partner = part.component.head()}
                        : Target{part.component.head()};
  return row;
}

}  // namespace

RankedList breakdown_list(const QString& title, const Breakdown& now, const Breakdown* before,
                          Index top, std::optional<HeadId> reader) {
  std::vector<Part> parts = now.parts;
  std::ranges::stable_sort(parts, std::greater(), [&](const Part& part) {
    return std::max(std::abs(part.value),
                    before != nullptr ? std::abs(before->of(part.component)) : 0);
  });
  RankedList list{title};
  ListRow others{QString("%1 others").arg(std::ssize(parts) - top)};
  for (const Part& part : parts) {
    const ListRow row = part_row(part, before, reader);
    if (std::ssize(list.rows) < top) {
      list.rows.push_back(row);
      continue;
    }
    others.value += row.value;
    if (row.before) others.before = others.before.value_or(0) + *row.before;
  }
  if (std::ssize(parts) > top) list.rows.push_back(others);
  list.rows.push_back({.label = "Remainder", .value = now.remainder(), .summary = true});
  if (before != nullptr) list.rows.back().before = before->remainder();
  list.rows.push_back({.label = "Total", .value = now.total, .summary = true});
  if (before != nullptr) list.rows.back().before = before->total;
  return list;
}

void write_breakdown(CsvWriter& csv, const char* of, const Breakdown& now,
                     const Breakdown* before) {
  for (const Part& part : now.parts)
    csv.row(of, part.component.name(), part.value,
            before != nullptr ? before->of(part.component) : NAN);
  csv.row(of, "remainder", now.remainder(), before != nullptr ? before->remainder() : NAN);
  csv.row(of, "total", now.total, before != nullptr ? before->total : NAN);
}

QString remainder_text(float remainder) { return "remainder " + decimal(remainder, 4); }

}  // namespace residua::ui
