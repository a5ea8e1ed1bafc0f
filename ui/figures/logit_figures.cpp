#include "engine/analyses/attribute.h"
#include "engine/analyses/logit_lens.h"
#include "engine/analyses/virtual_heads.h"
#include "ui/charts/signed_heatmap.h"
#include "ui/figures/breakdowns.h"
#include "ui/figures/figure_source.h"

namespace residua::ui {
namespace {

using Kind = Component::Kind;

// "“·Mary” − “·John” after “·to” (14)"
QString describe(FigureSource& from, const Answer& answer) {
  return "“" + from.label(answer.token) +
         (answer.versus ? "” − “" + from.label(*answer.versus) : "") + "” after " +
         from.labelled_run()->quoted(answer.position);
}

RankedList sum_by_kind(const Compared<Breakdown>& parts) {
  const std::vector<std::pair<const char*, std::vector<Kind>>> kinds{
      {"Direct path", {Kind::Embed, Kind::Positions}},
      {"Heads", {Kind::HeadOutput}},
      {"MLPs", {Kind::Mlp}},
      {"Biases", {Kind::AttentionBias, Kind::UnembedBias}},
      {"Soft cap", {Kind::SoftCap}}};
  RankedList list{"By kind"};
  const Breakdown* before = parts.before ? &*parts.before : nullptr;
  for (const auto& [title, members] : kinds) {
    ListRow sum{title};
    bool any = false;
    for (const Part& part : parts.now.parts) {
      if (std::ranges::count(members, part.component.kind) == 0) continue;
      any = true;
      sum.value += part.value;
      if (before != nullptr) sum.before = sum.before.value_or(0) + before->of(part.component);
    }
    if (any) list.rows.push_back(sum);
  }
  const std::vector<ListRow> ends = breakdown_list({}, parts.now, before, 0).rows;
  list.rows.insert(list.rows.end(), ends.end() - 2, ends.end());
  return list;
}

FigurePtr attribution_lists(FigureSource& from, const Answer& answer,
                            const Compared<Breakdown>& parts, Index top) {
  return ranked_lists(
      from.weights_caption("Logit of " + describe(from, answer), "attribution"),
      {breakdown_list("Largest parts", parts.now, parts.before ? &*parts.before : nullptr, top),
       sum_by_kind(parts)},
      parts.before ? 220 : 180, [parts](CsvWriter& csv) {
        csv.row("of", "name", "value", "before");
        write_breakdown(csv, "logit", parts.now, parts.before ? &*parts.before : nullptr);
      });
}

FigurePtr attribution_map(FigureSource& from, const Breakdown& parts) {
  const Architecture& a = from.architecture();
  if (a.n_layers == 0)
    throw Error("This model has no layers, so the direct path is all there is", "");
  SignedHeatmap map{numbered_axis("Layer", a.n_layers),
                    numbered_axis("Head", a.n_heads),
                    {},
                    "Part of the logit"};
  if (a.mlp != MlpKind::None) map.cols.labels.emplace_back("MLP");
  for (const Part& part : parts.parts) {
    if (part.component.is_head() || part.component.kind == Kind::Mlp)
      map.values.push_back(part.value);
  }
  link_to_heads(map, a.n_heads);
  return signed_heatmap(from.weights_caption("By head and MLP", "attribution-map"), std::move(map));
}

FigurePtr source_text(FigureSource& from, const Answer& answer, HeadId head,
                      const TokenShares& sources) {
  const QString title =
      QString("Head %1 adds %2, by source token (%3)")
          .arg(qt(head.name()), decimal(sources.total, 3), remainder_text(sources.remainder()));
  return signed_text(from.flow(), from.weights_caption(title, "sources"), "Logit", sources.shares,
                     answer.position);
}

FigurePtr logit_effect_text(FigureSource& from, HeadId head, std::vector<float> effects) {
  return signed_text(
      from.flow(),
      from.weights_caption("What head " + qt(head.name()) + " adds to each token's logit",
                           "logit-effect"),
      "Logit effect", std::move(effects));
}

}  // namespace

template <>
FigurePtr draw_figure(const AttributeAnalysis& request, const Compared<Breakdown>& parts,
                      FigureSource& from) {
  using enum AttributeAnalysis::Figure;
  const Answer answer = request.target.logit(from);
  if (request.figure == Parts) return attribution_lists(from, answer, parts, request.top);
  if (request.figure == Map) return attribution_map(from, parts.now);
  if (request.figure == Sources)
    return source_text(from, answer, *request.head, request.sources(from));
  return logit_effect_text(from, *request.head, logit_effects(from.trace(), *request.head));
}

template <>
FigurePtr draw_figure(const LogitLensAnalysis& request, const LogitLens& lens, FigureSource& from) {
  const Answer answer = request.target.logit(from);
  const bool of_answer = request.figure == LogitLensAnalysis::Figure::Answer;
  const bool difference = of_answer && answer.versus;
  SignedHeatmap map{.rows = {"After layer", {"embed"}},
                    .cols = {"Position"},
                    .quantity = difference  ? "Logit difference"
                                : of_answer ? "Answer's probability"
                                            : "Probability",
                    .unit_range = !difference,
                    .stretches = true};
  for (Index layer = 1; layer < lens.layers; ++layer)
    map.rows.labels.push_back(QString::number(layer - 1));
  map.cols.labels.assign(from.labelled_run()->labels.begin() + lens.span.first,
                         from.labelled_run()->labels.begin() + lens.span.end());
  for (std::size_t cell = 0; cell < lens.top.size(); ++cell) {
    map.values.push_back(
        difference ? lens.differences[cell]
                   : std::exp(of_answer ? lens.answer_log_probs[cell] : lens.top[cell].log_prob));
    map.texts.push_back(from.label(lens.top[cell].id));
  }
  const QString title = of_answer
                            ? "Logit lens, coloured by “" + from.label(answer.token) +
                                  (difference ? "” − “" + from.label(*answer.versus) : "") + "”"
                            : "Logit lens: the likeliest next token";
  return signed_heatmap(from.weights_caption(title, "logit-lens"), std::move(map));
}

template <>
FigurePtr draw_figure(const VirtualHeadsAnalysis& request, const Compared<VirtualHeads>& heads,
                      FigureSource& from) {
  const Answer answer = request.target.logit(from);
  // In the order with no interventions, which can only take pairs away.
  const std::vector<VirtualHead>& order = heads.before ? heads.before->pairs : heads.now.pairs;
  const auto shown = std::span(order).first(std::min(request.top, std::ssize(order)));
  const auto values_in = [&](const VirtualHeads& of) {
    std::vector<double> values(shown.size() + 1);
    for (const VirtualHead& pair : of.pairs) {
      const auto same = [&](const VirtualHead& other) {
        return other.first == pair.first && other.second == pair.second;
      };
      values[std::ranges::find_if(shown, same) - shown.begin()] += pair.value;
    }
    values.insert(values.end(), {of.others, of.remainder(), of.total});
    return values;
  };
  RankedList list{"Earlier head → later head"};
  for (const VirtualHead& pair : shown)
    list.rows.push_back({qt(pair.first.name() + " → " + pair.second.name()),
                         0,
                         {.head = pair.second, .partner = pair.first}});
  for (const char* name : {"Other pairs", "One head only", "Remainder", "All heads"})
    list.rows.push_back({.label = name, .summary = true});
  const std::vector<double> now = values_in(heads.now);
  const std::vector<double> before =
      heads.before ? values_in(*heads.before) : std::vector<double>();
  for (std::size_t i = 0; i < now.size(); ++i) {
    list.rows[i].value = now[i];
    if (heads.before) list.rows[i].before = before[i];
  }
  return ranked_lists(
      from.weights_caption("Virtual heads for " + describe(from, answer), "virtual-heads"), {list},
      210, [all = heads.now](CsvWriter& csv) {
        csv.row("from_layer", "from_head", "to_layer", "to_head", "value");
        for (const VirtualHead& pair : all.pairs)
          csv.row(pair.first.layer, pair.first.head, pair.second.layer, pair.second.head,
                  pair.value);
      });
}

}  // namespace residua::ui
