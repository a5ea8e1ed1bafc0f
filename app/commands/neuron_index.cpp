// The commands that read a neuron index.

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "app/json_table.h"
#include "app/weight_command.h"
#include "engine/core/strings.h"
#include "engine/units/search.h"
#include "engine/units/spaces/registry.h"
#include "engine/units/unit_weights.h"
#include "ui/figures/index_figures.h"
#include "ui/figures/unit_names.h"

namespace residua::app {
namespace {

struct NeuronIndexOptions : WeightOptions {
  std::string index;
  std::string unit;
  std::string space_key;
  bool after_ln = false;
  bool head = false;
  std::string expand;
  std::string other;
  std::string regex;
  std::optional<Index> matches;
  std::string model;
  bool no_model = false;
  std::string find;
  std::string fires_on;
  std::string promotes;
  std::string sort;

  std::string space() const {
    if (int{head} + int{after_ln} + int{!space_key.empty()} > 1)
      throw UsageError("choose one of --space, --head and --after-ln");
    return head                ? kHeadSpace
           : after_ln          ? kAfterLnSpace
           : space_key.empty() ? kNeuronSpace
                               : space_key;
  }
  Option unit_option() { return {"NEURON", "L.N", "Its layer and index", &unit}; }
  Option model_option() {
    return {"--model", "MODEL", "Where the model is (default: where it was for the scan)", &model};
  }
};

std::unique_ptr<FoldedModel> model_of(Context& context, const NeuronIndex& index,
                                      const NeuronIndexOptions& o, OpenRequest& source) {
  source = o.model.empty() ? index.info().source : context.arguments().open;
  if (!o.model.empty()) source.model = o.model;
  const std::shared_ptr<const Model> model = context.load(context.open(source));
  require_same_weights(index, *model);
  return std::make_unique<FoldedModel>(model, !context.arguments().raw_weights);
}

// The marked token stands between brackets.
std::string line_of(const NeuronIndex& index, const Snippet& snippet) {
  std::string text;
  for (Index i = std::max<Index>(snippet.marked - 12, 0);
       i < std::min(snippet.marked + 5, std::ssize(snippet.ids)); ++i) {
    const std::string token =
        (index.info().has_tokenizer ? "" : " ") + index.token_texts()[snippet.ids[i]];
    text += i == snippet.marked ? "[[" + token + "]]" : token;
  }
  return fmt::format("{:10.4f}  {}\n", snippet.at(snippet.marked), printable(text));
}

std::string lines_of(const NeuronIndex& index, const std::string& title,
                     const std::vector<Snippet>& snippets) {
  std::string out = "\n" + title + "\n";
  for (const Snippet& snippet : snippets) out += line_of(index, snippet);
  return out;
}

Json json_of(const NeuronIndex& index, const std::vector<Snippet>& snippets) {
  Json list = Json::array();
  for (const Snippet& snippet : snippets) {
    const auto ids = std::span(snippet.ids).subspan(snippet.first, snippet.activations.size());
    Json tokens = Json::array();
    for (const TokenId id : ids) tokens.push_back(escape_invalid_utf8(index.token_texts()[id]));
    list.push_back({{"ids", std::vector(ids.begin(), ids.end())},
                    {"tokens", tokens},
                    {"activations", tidy(snippet.activations)},
                    {"peak", snippet.marked - snippet.first},
                    {"first", snippet.first},
                    {"window", snippet.ids},
                    {"source", escape_invalid_utf8(snippet.source)},
                    {"offset", snippet.offset}});
  }
  return list;
}

NeuronIndex open_index(Context& context, const std::string& path) {
  NeuronIndex index(path);
  if (!index.info().is_complete())
    context.note(printable(path) + " is unfinished, or one shard: it has " +
                 index.info().summary() + ".");
  return index;
}

void show_neuron(Context& context, const NeuronIndexOptions& o) {
  const NeuronIndex index = open_index(context, o.index);
  const UnitReport report = index.report(index.info().parse_unit(o.space(), o.unit));
  const auto rows = o.expand.empty() ? std::vector<Index>() : parse_indices(o.expand, 1000);
  if (!rows) throw UsageError("--expand is a list of examples, such as 0,2-4");
  if (context.writes())
    context.write_figure(o.figure == "histogram"
                             ? ui::histogram_figure(index, report)
                             : ui::example_figure(index, report, o.figure == "intervals",
                                                  {rows->begin(), rows->end()}));
  const Label label = label_in(read_labels(index.info().provenance.weights_hash), report.id);
  const auto json = [&] {
    Json out{{"neuron", report.id.name()},
             {"kind", report.id.space},
             {"max", tidy(report.max)},
             {"density", tidy(report.density)},
             {"tokens", index.info().tokens()},
             {"examples", json_of(index, report.strongest)},
             {"silent", json_of(index, report.silent)},
             {"intervals", Json::array()},
             {"label", label.label},
             {"note", label.note}};
    for (const Interval& each : report.intervals)
      out["intervals"].push_back({{"low", each.low},
                                  {"high", each.high},
                                  {"tokens", each.tokens},
                                  {"examples", json_of(index, each.samples)}});
    for (int bin = 0; bin < levels::kBins; ++bin) {
      if (report.counts[bin] > 0)
        out["histogram"].push_back({{"low", levels::bin_edge(bin)},
                                    {"high", levels::bin_edge(bin + 1)},
                                    {"tokens", report.counts[bin]}});
    }
    return out;
  };
  context.print(index.info().provenance, json, [&] {
    std::string out = fmt::format("{}: max {:.4f}, above zero on {:.3g}% of {}\n",
                                  ui::title_of(report.id).toStdString(), report.max,
                                  100 * report.density, counted(index.info().tokens(), "token"));
    if (label != Label{}) out += printable(label.label) + "\n" + printable(label.note) + "\n";
    if (o.figure != "intervals") return out + lines_of(index, "Strongest", report.strongest);
    for (const Interval& each : report.intervals)
      out += lines_of(
          index, fmt::format("{} to {}: {}", each.low, each.high, counted(each.tokens, "token")),
          each.samples);
    return out + lines_of(index, "Silent", report.silent);
  });
}

void list_neurons(Context& context, const NeuronIndexOptions& o) {
  if (int{!o.find.empty()} + int{!o.fires_on.empty()} + int{!o.promotes.empty()} > 1)
    throw UsageError("choose one of --find, --fires-on and --promotes");
  const NeuronIndex index = open_index(context, o.index);
  const std::vector<UnitSummary> units = index.summaries(o.space());
  OpenRequest source;
  const auto model = o.promotes.empty() ? nullptr : model_of(context, index, o, source);
  const Labels labels = read_labels(index.info().provenance.weights_hash);
  std::vector<FoundUnit> found = find_units(
      units, {o.find + o.fires_on + o.promotes, !o.fires_on.empty(), !o.promotes.empty()}, &index,
      model.get(), labels, context.task());
  std::ranges::stable_sort(found, std::greater(), [&](const FoundUnit& each) {
    const float key = o.sort == "max"        ? each.unit->max
                      : o.sort == "density"  ? each.unit->density
                      : o.sort == "sparsity" ? -each.unit->density
                                             : each.score;
    return std::isnan(key) ? -INFINITY : key;
  });
  const Index count = std::ssize(found);
  found.resize(
      std::min(count, o.top.value_or(context.writes() || context.arguments().json ? count : 30)));
  std::optional<CsvWriter> csv;
  if (context.writes())
    csv.emplace(context.arguments().output)
        .row("layer", "index", "max", "density", "score", "strongest_token", "label", "note");
  Json result{{"found", count}, {"neurons", Json::array()}};
  for (const auto& [unit, score] : found) {
    const Label& label = label_in(labels, unit->id);
    const std::string peak = unit->peaks.empty() ? "" : index.token_texts()[unit->peaks[0]];
    if (csv)
      csv->row(unit->id.layer, unit->id.index, unit->max, unit->density, score, peak, label.label,
               label.note);
    Json& entry = result["neurons"].emplace_back(Json{{"neuron", unit->id.name()},
                                                      {"max", tidy(unit->max)},
                                                      {"density", tidy(unit->density)},
                                                      {"text", escape_invalid_utf8(peak)},
                                                      {"label", label.label}});
    if (!std::isnan(score)) entry["score"] = tidy(score);
  }
  if (csv) csv->commit();
  context.print(index.info().provenance, [&] { return result; }, [&] { return to_tables(result); });
}

void find_similar(Context& context, const NeuronIndexOptions& o) {
  const NeuronIndex index = open_index(context, o.index);
  const Unit unit = index.info().parse_unit(o.space(), o.unit);
  const Index top = o.top.value_or(10);
  const auto other = o.other.empty() ? nullptr : std::make_unique<NeuronIndex>(o.other);
  const std::vector<RankedUnit> here = similar_units(index, unit, index, top, context.task());
  const std::vector<RankedUnit> there =
      other ? similar_units(index, unit, *other, top, context.task()) : std::vector<RankedUnit>();
  if (context.writes())
    context.write_figure(ui::similar_lists(index, unit, here, other.get(), there, top));
  Json result{{"similar", Json::array()}};
  for (const auto& [key, list] : {std::pair("similar", &here), std::pair("other", &there)}) {
    for (const RankedUnit& each : *list)
      result[key].push_back({{"neuron", each.id.name()}, {"correlation", tidy(each.value)}});
  }
  context.print(index.info().provenance, [&] { return result; }, [&] { return to_tables(result); });
}

void test_neuron(Context& context, const NeuronIndexOptions& o) {
  if (o.regex.empty()) throw UsageError("this command needs --regex");
  const NeuronIndex index = open_index(context, o.index);
  HypothesisRequest request{index.info().parse_unit(o.space(), o.unit), o.regex};
  request.matches = o.matches.value_or(request.matches);
  OpenRequest source;
  const auto model = o.no_model ? nullptr : model_of(context, index, o, source);
  const ui::HypothesisTests tests(index, request, model.get(), source, context.task());
  if (context.writes())
    context.write_figure(o.figure == "misses" ? ui::hypothesis_misses(index, tests)
                                              : ui::hypothesis_plot(index, tests));
  const SpaceTraits traits = traits_of(request.unit.space);
  if (traits.is_length && model) context.note("Recall is not measured for " + traits.noun + "s.");
  Json result{{"matches", model && !traits.is_length ? Json(tests.own.matches) : Json()}};
  const auto add_levels = [&](const std::string& key, const HypothesisTest& test) {
    for (const HypothesisLevel& level : test.levels) {
      result[key].push_back({{"low", level.low},
                             {"high", level.high},
                             {"firings", level.firings},
                             {"fitting", level.fitting},
                             {"precision", tidy(level.precision())},
                             {"recall", tidy(test.recall(level))}});
    }
  };
  add_levels("levels", tests.own);
  for (const auto& [space, test] : tests.other_readings) add_levels("levels_" + space, test);
  const auto json = [&] {
    result.update({{"unexplained", json_of(index, tests.own.unexplained)},
                   {"missed", json_of(index, tests.own.missed)}});
    return result;
  };
  context.print(index.info().provenance, json, [&] {
    return to_tables(result) +
           lines_of(index, "It fires, and there is no match", tests.own.unexplained) +
           lines_of(index, "There is a match, and it stays weak", tests.own.missed);
  });
}

Command index_command(const char* name, const char* summary,
                      const std::function<std::vector<Option>(NeuronIndexOptions&)>& list,
                      void (*execute)(Context&, const NeuronIndexOptions&)) {
  Command command = weight_command<NeuronIndexOptions>(
      name, summary,
      [&](NeuronIndexOptions& o) {
        return std::vector<Option>{{"INDEX", "", "What a scan wrote", &o.index}} + list(o) +
               std::vector<Option>{
                   {"--space", "KEY", "The space of the units (default: neuron)", &o.space_key},
                   {"--after-ln", "", "For SoLU, read the neuron after the LayerNorm", &o.after_ln},
                   {"--head", "", "Heads, and not neurons", &o.head}};
      },
      execute);
  command.takes_model = false;
  return command;
}

}  // namespace

std::vector<Command> neuron_index_commands() {
  using List = std::vector<Option>;
  Command list = index_command(
      "neurons", "List and search an index's neurons",
      [](NeuronIndexOptions& o) {
        return List{{"--find", "TEXT", "A layer such as 9., or words of a label or note", &o.find},
                    {"--fires-on", "TOKEN", "By how many of their strongest examples peak on it",
                     &o.fires_on},
                    {"--promotes", "TOKEN", "By their logit weight for it; this opens the model",
                     &o.promotes},
                    {"--sort", "", "Largest first", &o.sort, {"max", "density", "sparsity"}},
                    o.top_option(),
                    o.model_option()};
      },
      list_neurons);
  list.outputs = {"csv"};
  return {index_command(
              "neuron", "One neuron's examples, intervals and histogram, from an index",
              [](NeuronIndexOptions& o) {
                return List{o.unit_option(),
                            o.figure_option({"examples", "intervals", "histogram"}),
                            {"--expand", "0,2-4", "Draw these examples' whole windows", &o.expand}};
              },
              show_neuron),
          list,
          index_command(
              "similar", "The neurons whose activations correlate with one",
              [](NeuronIndexOptions& o) {
                return List{o.unit_option(),
                            {"--other", "INDEX",
                             "Also those of another model, scanned on the same text", &o.other},
                            o.top_option()};
              },
              find_similar),
          index_command(
              "test-neuron", "A neuron's precision and recall for a regular expression",
              [](NeuronIndexOptions& o) {
                return List{o.unit_option(),
                            {"--regex", "PATTERN", "What it should fire on", &o.regex},
                            {"--matches",
                             "N",
                             "To run the model on, for the recall (default: 24)",
                             &o.matches,
                             {},
                             1},
                            o.model_option(),
                            {"--no-model", "", "Measure only the precision", &o.no_model},
                            o.figure_option({"levels", "misses"})};
              },
              test_neuron)};
}

}  // namespace residua::app
