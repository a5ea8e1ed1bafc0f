#pragma once

#include <fmt/format.h>

#include "engine/analyses/request/unit_options.h"
#include "engine/core/strings.h"
#include "engine/units/label_table.h"

namespace residua {

struct NeuronAnalysis {
  static constexpr About about{
      "neuron", "One neuron's examples, intervals and histogram, from an index", kReadsFiles};

  enum class Figure { Examples, Intervals, Histogram };
  friend constexpr auto choices_of(Figure) {
    using enum Figure;
    return std::to_array<Choice<Figure>>(
        {{Examples, "examples"}, {Intervals, "intervals"}, {Histogram, "histogram"}});
  }

  std::string index;
  UnitOptions unit;
  Figure figure = Figure::Examples;
  std::string expand;

  void parameters(Parameters& p) {
    list_index(p, index);
    unit.parameters(p);
    list_figure(p, figure);
    p("expand", expand, "Draw these examples' whole windows").shown_as("0,2-4").presentation();
  }

  std::vector<Index> expanded() const {
    const auto rows = expand.empty() ? std::vector<Index>() : parse_indices(expand, 1000);
    refuse_if(!rows, "--expand is a list of examples, such as 0,2-4");
    return *rows;
  }

  void resolve(Session&) const { expanded(); }

  UnitReport run(Session& session) const {
    return session.index(index).report(unit.in(session.index(index)));
  }

  Provenance provenance(const UnitReport&, Session& session) const {
    return session.index(index).info().provenance;
  }

  Json to_json(const UnitReport& report, Session& session) const {
    const NeuronIndex& from = session.index(index);
    const Label label = label_in(read_labels(from.info().provenance.weights_hash), report.id);
    Json out{{"neuron", report.id.name()},
             {"kind", report.id.space},
             {"max", tidy(report.max)},
             {"density", tidy(report.density)},
             {"tokens", from.info().tokens()},
             {"examples", snippets_json(from, report.strongest)},
             {"silent", snippets_json(from, report.silent)},
             {"intervals", Json::array()},
             {"label", label.label},
             {"note", label.note}};
    add_label_origin(out, label);
    for (const Interval& each : report.intervals)
      out["intervals"].push_back({{"low", each.low},
                                  {"high", each.high},
                                  {"tokens", each.tokens},
                                  {"examples", snippets_json(from, each.samples)}});
    for (int bin = 0; bin < levels::kBins; ++bin) {
      if (report.counts[bin] > 0)
        out["histogram"].push_back({{"low", levels::bin_edge(bin)},
                                    {"high", levels::bin_edge(bin + 1)},
                                    {"tokens", report.counts[bin]}});
    }
    return out;
  }

  std::string to_terminal(const UnitReport& report, Session& session) const {
    const NeuronIndex& from = session.index(index);
    const Label label = label_in(read_labels(from.info().provenance.weights_hash), report.id);
    std::string out =
        fmt::format("{}: max {:.4f}, above zero on {:.3g}% of {}\n", phrase_for(report.id),
                    report.max, 100 * report.density, counted(from.info().tokens(), "token"));
    out[0] = static_cast<char>(std::toupper(out[0]));
    if (!label.is_empty()) {
      out += printable(label.label + (label.by_model ? " (" + label.model_mark() + ")" : "")) +
             "\n" + printable(label.note) + "\n";
    }
    if (figure != Figure::Intervals)
      return out + snippet_lines(from, "Strongest", report.strongest);
    for (const Interval& each : report.intervals)
      out += snippet_lines(
          from, fmt::format("{} to {}: {}", each.low, each.high, counted(each.tokens, "token")),
          each.samples);
    return out + snippet_lines(from, "Silent", report.silent);
  }
};

}  // namespace residua
