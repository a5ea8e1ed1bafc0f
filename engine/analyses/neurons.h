#pragma once

#include "engine/analyses/request/unit_options.h"
#include "engine/core/csv.h"
#include "engine/core/strings.h"
#include "engine/units/label_table.h"
#include "engine/units/search.h"

namespace residua {

struct NeuronsAnalysis {
  static constexpr About about{"neurons", "List and search an index's neurons", kReadsFiles,
                               kWritesTable};

  enum class Order { Max, Density, Sparsity };
  friend constexpr auto choices_of(Order) {
    using enum Order;
    return std::to_array<Choice<Order>>(
        {{Max, "max"}, {Density, "density"}, {Sparsity, "sparsity"}});
  }

  struct Row {
    UnitSummary unit;
    float score = NAN;
    std::string peak;  ///< The token of its strongest example.
    Label label;
    float peaks = NAN;  ///< Its strongest examples that peak on the token of `fires_on`.
  };

  std::string index;
  std::string space = kNeuronSpace;
  std::string find;
  std::string fires_on;
  std::string promotes;
  std::optional<Order> sort;
  std::optional<Index> top;
  std::string model;

  void parameters(Parameters& p) {
    list_index(p, index);
    list_space(p, space);
    p("find", find, "A layer such as 9., or words of a label or note");
    p("fires-on", fires_on, "By how many of their strongest examples peak on it").shown_as("TOKEN");
    p("promotes", promotes,
      "By their logit weight for it; it opens the model, and may go with --fires-on")
        .shown_as("TOKEN");
    p("sort", sort, "Largest first");
    p("top", top, "How many to list (default: all, or 30 in a terminal)")
        .shown_as("K")
        .range(1, 1000)
        .presentation();
    list_model_of_index(p, model);
  }

  void resolve(Session&) const {
    refuse_if(!find.empty() && !(fires_on.empty() && promotes.empty()),
              "--find does not go with --fires-on or --promotes");
  }

  std::vector<Row> run(Session& session) const {
    const NeuronIndex& from = session.index(index);
    const std::vector<UnitSummary> units = from.summaries(space);
    const FoldedModel* weights =
        promotes.empty() ? nullptr : &model_of(from, model, space, session);
    const Labels labels = read_labels(from.info().provenance.weights_hash);
    std::vector<Row> rows;
    for (const auto& [unit, score, peaks] :
         find_units(units, {find, fires_on, promotes}, &from, weights, labels, session.task))
      rows.push_back({*unit, score, unit->peaks.empty() ? "" : from.token_texts()[unit->peaks[0]],
                      label_in(labels, unit->id), peaks});
    std::ranges::stable_sort(rows, std::greater(), [&](const Row& each) {
      const float key = sort == Order::Max        ? each.unit.max
                        : sort == Order::Density  ? each.unit.density
                        : sort == Order::Sparsity ? -each.unit.density
                                                  : each.score;
      return std::isnan(key) ? -INFINITY : key;
    });
    return rows;
  }

  std::span<const Row> listed(const std::vector<Row>& rows) const {
    return std::span(rows).first(std::min(top.value_or(INT64_MAX), std::ssize(rows)));
  }

  Provenance provenance(const std::vector<Row>&, Session& session) const {
    return session.index(index).info().provenance;
  }

  Json to_json(const std::vector<Row>& rows, Session&) const {
    Json out{{"found", rows.size()}, {"neurons", Json::array()}};
    for (const auto& [unit, score, peak, label, peaks] : listed(rows)) {
      Json& entry = out["neurons"].emplace_back(Json{{"neuron", unit.id.name()},
                                                     {"max", tidy(unit.max)},
                                                     {"density", tidy(unit.density)},
                                                     {"text", escape_invalid_utf8(peak)},
                                                     {"label", label.label}});
      if (!std::isnan(score)) entry["score"] = tidy(score);
      if (!std::isnan(peaks) && !promotes.empty()) entry["peaks"] = static_cast<Index>(peaks);
      add_label_origin(entry, label);
    }
    return out;
  }

  std::string to_terminal(const std::vector<Row>& rows, Session& session) const {
    NeuronsAnalysis shorter = *this;
    shorter.top = top.value_or(30);
    Json out = shorter.to_json(rows, session);
    for (Index i = 0; i < std::ssize(out["neurons"]); ++i)
      shorten_label_origin(out["neurons"][i], rows[i].label);
    return to_tables(with_labelled_parts(out, space));
  }

  bool write(const std::vector<Row>& rows, Session& session) const {
    CsvWriter csv(session.output);
    for (const char* column :
         {"layer", "index", "max", "density", "score", "strongest_token", "label", "note"})
      csv.add(column);
    end_label_header(csv);
    for (const Row& row : listed(rows)) {
      for (const Index number : {row.unit.id.layer, row.unit.id.index}) csv.add(number);
      for (const float number : {row.unit.max, row.unit.density, row.score}) csv.add(number);
      for (const std::string& text : {row.peak, row.label.label, row.label.note}) csv.add(text);
      end_label_row(csv, row.unit.id, row.label, session.index(index).info().provenance);
    }
    csv.commit();
    return true;
  }
};

}  // namespace residua
