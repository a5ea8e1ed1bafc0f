// Figures of all the units of a space: those that fire on a text, their families and their layers.

#include "engine/analyses/active_neurons.h"
#include "engine/analyses/neuron_families.h"
#include "engine/analyses/neuron_layers.h"
#include "ui/figures/figure_source.h"
#include "ui/figures/unit_names.h"

namespace residua::ui {
namespace {

// "neurons after the LN"
QString units_of(const std::string& space) {
  const SpaceTraits traits = traits_of(space);
  return qt(traits.noun + "s" + traits.qualifier);
}

QString name_column(const Unit& unit) { return qt(unit.label()) + "\t"; }

QString tokens_label(const NeuronIndex& index, std::span<const TokenId> tokens) {
  QStringList labels;
  for (const TokenId id : tokens) labels << qt(token_label(index.token_texts()[id]));
  return labels.join(' ');
}

// The first few different tokens that each unit's strongest examples peak on.
std::map<Unit, QString> peak_labels(const NeuronIndex& index, const std::string& space,
                                    const std::vector<Unit>& units) {
  const std::vector<UnitSummary> all = index.summaries(space);
  std::map<Unit, QString> labels;
  for (const Unit& unit : units) {
    std::vector<TokenId> tokens;
    for (const TokenId id : std::ranges::lower_bound(all, unit, {}, &UnitSummary::id)->peaks) {
      if (tokens.size() < 3 && std::ranges::count(tokens, id) == 0) tokens.push_back(id);
    }
    labels[unit] = tokens_label(index, tokens);
  }
  return labels;
}

void write_families(CsvWriter& csv, std::span<const UnitFamily> families) {
  csv.row("centre_layer", "centre_index", "size", "layer", "index", "correlation");
  for (const UnitFamily& family : families) {
    for (const auto& [id, correlation] : family.members)
      csv.row(family.centre().layer, family.centre().index, std::ssize(family.members), id.layer,
              id.index, correlation);
  }
}

FigurePtr family_members(const NeuronFamiliesAnalysis& request, const UnitFamily* family,
                         FigureSource& from) {
  const std::vector<UnitFamily> shown(family, family + (family != nullptr ? 1 : 0));
  RankedList list{.title = "Strongest tokens, and correlation with the centre",
                  .if_empty = "It is in no family at this threshold.",
                  .full_scale = 1};
  const std::optional<Unit> asked = Unit::named(request.space, request.neuron);
  QString title = asked ? "No family for " + qt(asked->label()) : "No families";
  if (family != nullptr) {
    std::vector<Unit> units(std::min(request.top, std::ssize(family->members)));
    for (std::size_t i = 0; i < units.size(); ++i) units[i] = family->members[i].id;
    const auto peaks = peak_labels(from.index(request.index), request.space, units);
    for (const auto& [id, correlation] : std::span(family->members).first(units.size()))
      list.rows.push_back({name_column(id) + peaks.at(id), correlation, target_of(id)});
    title = QString("The family of %3: %1 %2")
                .arg(family->members.size())
                .arg(units_of(request.space), qt(family->centre().label()));
  }
  return ranked_lists(from.caption(title, qt(request.space) + "-family"), {list}, 300,
                      [shown](CsvWriter& csv) { write_families(csv, shown); });
}

FigurePtr kinds_by_layer(const NeuronLayersAnalysis& request,
                         const NeuronLayersAnalysis::Layers& layers, FigureSource& from) {
  SignedHeatmap map{.rows = {"Layer"},
                    .cols = {"What the strongest examples share"},
                    .quantity = "Share of the layer",
                    .unit_range = true,
                    .stretches = true,
                    .prints_values = true};
  for (const auto& kind : kChoices<UnitKind>) map.cols.labels.emplace_back(kind.label);
  // A cell leads to its clearest unit.
  std::vector<Target> targets;
  for (const LayerOverview& layer : layers) {
    map.rows.labels.push_back(QString::number(layer.layer));
    for (const auto& kind : kChoices<UnitKind>) {
      const std::span<const ClassifiedUnit> units = layer.of_kind(kind.value);
      map.values.push_back(layer.share_of(kind.value));
      targets.push_back(target_of(units.empty() ? layer.units[0].id : units[0].id));
      targets.back().item = std::ssize(targets) - 1;
    }
  }
  map.target_of = [targets](Index row, Index col) {
    return targets[row * std::ssize(kChoices<UnitKind>) + col];
  };
  return signed_heatmap(from.caption("Kinds of " + units_of(request.space) + " by layer",
                                     qt(request.space) + "-kinds"),
                        std::move(map));
}

}  // namespace

template <>
FigurePtr draw_figure(const ActiveNeuronsAnalysis& request,
                      const ActiveNeuronsAnalysis::Found& found, FigureSource& from) {
  const QString stem = qt(request.space + "-active-" + key_of(request.figure));
  if (request.figure == ActiveNeuronsAnalysis::Figure::Text) {
    return signed_text(
        from.flow(),
        from.caption("The largest activation on each token, among all " + units_of(request.space),
                     stem),
        "Activation", found.largest, request.position);
  }
  const RunPtr run = from.labelled_run();
  const auto list_of = [&](const QString& title, const std::vector<ActiveUnit>& units,
                           bool by_share) {
    RankedList list{.title = title, .if_empty = "None rises above zero."};
    for (const ActiveUnit& unit : request.listed(units))
      list.rows.push_back({name_column(unit.id) + run->named(unit.position),
                           by_share ? found.share(unit) : unit.activation, target_of(unit.id)});
    return list;
  };
  std::vector lists{list_of("By activation", found.units, false)};
  if (!request.index.empty())
    lists.push_back(list_of("By share of its maximum in the index", found.by_share(), true));
  lists.back().has_own_scale = true;
  const QString title = capitalised(units_of(request.space).toStdString()) + " that fire on " +
                        (request.position ? run->quoted(*request.position) : "this text");
  std::vector<std::string> tokens(run->length());
  for (Index i = 0; i < run->length(); ++i) tokens[i] = run->token_text(i);
  return ranked_lists(
      from.caption(title, stem), std::move(lists), 280, [found, tokens](CsvWriter& csv) {
        csv.row("layer", "index", "position", "token", "activation", "share_of_max");
        for (const ActiveUnit& unit : found.units)
          csv.row(unit.id.layer, unit.id.index, unit.position, tokens[unit.position],
                  unit.activation, found.share(unit));
      });
}

template <>
FigurePtr draw_figure(const NeuronFamiliesAnalysis& request,
                      const NeuronFamiliesAnalysis::Families& families, FigureSource& from) {
  if (request.figure == NeuronFamiliesAnalysis::Figure::Members)
    return family_members(request, request.chosen(families, from), from);
  std::vector<Unit> centres(std::min(request.top, std::ssize(families)));
  for (std::size_t i = 0; i < centres.size(); ++i) centres[i] = families[i].centre();
  const auto peaks = peak_labels(from.index(request.index), request.space, centres);
  RankedList list{.title = "Size, centre, its strongest tokens, and mean correlation",
                  .if_empty = "No two correlate so strongly.",
                  .full_scale = 1};
  for (const UnitFamily& family : std::span(families).first(centres.size())) {
    list.rows.push_back({QString::number(family.members.size()) + "\t" +
                             name_column(family.centre()) + peaks.at(family.centre()),
                         family.mean_correlation(), target_of(family.centre())});
  }
  const QString title =
      QString("%1 %2 of %3 that correlate at %4 or more")
          .arg(qt(grouped(std::ssize(families))), families.size() == 1 ? "family" : "families",
               units_of(request.space), QString::number(request.threshold));
  return ranked_lists(from.caption(title, qt(request.space) + "-families"), {list}, 380,
                      [families](CsvWriter& csv) { write_families(csv, families); });
}

template <>
FigurePtr draw_figure(const NeuronLayersAnalysis& request,
                      const NeuronLayersAnalysis::Layers& layers, FigureSource& from) {
  if (request.figure == NeuronLayersAnalysis::Figure::Kinds)
    return kinds_by_layer(request, layers, from);
  const NeuronIndex& index = from.index(request.index);
  const LayerOverview& layer = request.chosen(layers);
  std::vector<RankedList> lists;
  for (const auto& kind : kChoices<UnitKind>) {
    if (kind.value == UnitKind::TooRare) continue;
    RankedList& list = lists.emplace_back(RankedList{
        .title = kind.label + (": " + qt(grouped(std::ssize(layer.of_kind(kind.value))))),
        .full_scale = 1});
    for (const ClassifiedUnit& unit : request.listed(layer, kind.value))
      list.rows.push_back({name_column(unit.id) + tokens_label(index, unit.tokens),
                           static_cast<double>(unit.agreeing) / 10, target_of(unit.id),
                           QString("%1 of its 10 strongest examples").arg(unit.agreeing)});
  }
  const QString title =
      QString("The clearest %1 of layer %2").arg(units_of(request.space)).arg(layer.layer);
  return ranked_lists(
      from.caption(title, qt(request.space) + QString("-layer-%1").arg(layer.layer)),
      std::move(lists), 170, [layer, texts = index.token_texts()](CsvWriter& csv) {
        csv.row("layer", "index", "kind", "tokens", "agreeing", "max");
        for (const ClassifiedUnit& unit : layer.units) {
          std::string text;
          for (const TokenId id : unit.tokens) text += texts[id];
          csv.row(unit.id.layer, unit.id.index, key_of(unit.kind), text, unit.agreeing, unit.max);
        }
      });
}

}  // namespace residua::ui
