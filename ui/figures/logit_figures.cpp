#include "ui/figures/logit_figures.h"

#include "ui/charts/signed_heatmap.h"

namespace residua::ui {
namespace {

using Kind = Component::Kind;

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

}  // namespace

FigurePtr attribution_lists(const PathSource& from, const Answer& answer,
                            const Compared<Breakdown>& parts, Index top) {
  CommandLine line = from.command("attribute", answer);
  if (top != kListedParts) line.option("--top", std::to_string(top));
  return ranked_lists(
      from.caption("Logit of " + from.describe(answer), "attribution", line),
      {breakdown_list("Largest parts", parts.now, parts.before ? &*parts.before : nullptr, top),
       sum_by_kind(parts)},
      parts.before ? 220 : 180, [parts](CsvWriter& csv) {
        csv.row("of", "name", "value", "before");
        write_breakdown(csv, "logit", parts.now, parts.before ? &*parts.before : nullptr);
      });
}

FigurePtr attribution_map(const PathSource& from, const Answer& answer, const Breakdown& parts) {
  const Architecture& a = from.run().model->architecture;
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
  return signed_heatmap(from.caption("By head and MLP", "attribution-map",
                                     from.command("attribute", answer).option("--figure", "map")),
                        std::move(map));
}

FigurePtr source_text(const PathSource& from, const Answer& answer, HeadId head,
                      const TokenShares& sources) {
  const QString title =
      QString("Head %1 adds %2, by source token (%3)")
          .arg(qt(head.name()), decimal(sources.total, 3), remainder_text(sources.remainder()));
  const CommandLine line =
      from.command("attribute", answer).option("--head", head.name()).option("--figure", "sources");
  return signed_text(from.flow, from.caption(title, "sources", line), "Logit", sources.shares,
                     answer.position);
}

FigurePtr logit_effect_text(const PathSource& from, HeadId head, std::vector<float> effects) {
  const CommandLine line =
      from.command("attribute").option("--head", head.name()).option("--figure", "effect");
  return signed_text(from.flow,
                     from.caption("What head " + qt(head.name()) + " adds to each token's logit",
                                  "logit-effect", line),
                     "Logit effect", std::move(effects));
}

FigurePtr lens_heatmap(const PathSource& from, const Answer& answer, const LogitLens& lens,
                       bool of_answer) {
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
  map.cols.labels.assign(from.run().labels.begin() + lens.span.first,
                         from.run().labels.begin() + lens.span.end());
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
  return signed_heatmap(
      from.caption(
          title, "logit-lens",
          from.command("logit-lens", answer).option("--figure", of_answer ? "answer" : "top")),
      std::move(map));
}

FigurePtr virtual_head_list(const PathSource& from, const Answer& answer,
                            const Compared<VirtualHeads>& heads, Index top) {
  // In the order with no interventions, which can only take pairs away.
  const std::vector<VirtualHead>& order = heads.before ? heads.before->pairs : heads.now.pairs;
  const auto shown = std::span(order).first(std::min(top, std::ssize(order)));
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
  CommandLine line = from.command("virtual-heads", answer);
  if (top != kListedParts) line.option("--top", std::to_string(top));
  return ranked_lists(
      from.caption("Virtual heads for " + from.describe(answer), "virtual-heads", line), {list},
      210, [all = heads.now](CsvWriter& csv) {
        csv.row("from_layer", "from_head", "to_layer", "to_head", "value");
        for (const VirtualHead& pair : all.pairs)
          csv.row(pair.first.layer, pair.first.head, pair.second.layer, pair.second.head,
                  pair.value);
      });
}

}  // namespace residua::ui
