#include "ui/figures/patch_figures.h"

#include "engine/analyses/patch.h"
#include "engine/core/strings.h"
#include "ui/charts/painting.h"
#include "ui/charts/pair_text.h"
#include "ui/charts/signed_heatmap.h"
#include "ui/figures/figure_source.h"

namespace residua::ui {
namespace {

QString sweep_title(const PatchRequest& request, const Patching& result) {
  using enum PatchSite;
  static const std::map<PatchSite, QString> kSites{{Resid, "Residual stream"},
                                                   {AttnOut, "Attention output"},
                                                   {MlpOut, "MLP output"},
                                                   {Head, "Heads"},
                                                   {HeadByPosition, "Heads by position"},
                                                   {Q, "Heads' queries"},
                                                   {K, "Heads' keys"},
                                                   {V, "Heads' values"},
                                                   {Pattern, "Heads' patterns"},
                                                   {Path, "Paths to "}};
  QStringList receivers;
  for (const Component& receiver : request.receivers) receivers << qt(receiver.name());
  const Index pairs = std::ssize(request.pairs);
  return kSites.at(request.site) +
         (request.site != PatchSite::Path ? ""
          : receivers.isEmpty()           ? "the logits"
                                          : receivers.join(", ")) +
         QString(": %1 %2 clean, %3 corrupt")
             .arg(QString(label_of(request.metric)).toLower(), decimal(result.clean, 3),
                  decimal(result.corrupt, 3)) +
         (pairs == 1 ? ""
          : result.pairs_done < pairs
              ? QString(", pair %1 of %2").arg(result.pairs_done + 1).arg(pairs)
              : qt(", " + counted(pairs, "pair")));
}

}  // namespace

FigurePtr pair_text(const Vocabulary& vocabulary, const PromptPair& pair) {
  const auto label = [&](const Prompt& prompt, std::optional<Index> position) {
    return position ? shortened(qt(token_label(vocabulary.text_of(prompt.ids[*position]))), 20)
                    : QString();
  };
  const std::vector<AlignedTokens> aligned = align(pair.clean, pair.corrupt);
  std::vector<PairColumn> columns(aligned.size());
  std::ranges::transform(aligned, columns.begin(), [&](const AlignedTokens& each) {
    return PairColumn{{label(pair.clean, each.first), label(pair.corrupt, each.second)},
                      each.differs};
  });
  const bool mismatched = pair.clean.ids.size() != pair.corrupt.ids.size();
  const std::string lengths =
      counted(std::ssize(pair.clean.ids), "token") +
      (mismatched ? " against " + grouped(std::ssize(pair.corrupt.ids)) : " each");
  return pair_chart(
      Caption{qt(pair.origin.empty()
                     ? lengths
                     : printable(fs::path(pair.origin).filename().string()) + ": " + lengths)},
      std::move(columns), mismatched);
}

template <>
FigurePtr draw_figure(const PatchAnalysis& request, const Patching& result, FigureSource& from) {
  const PatchRequest& sweep = *request.sweep;
  const Architecture& a = from.architecture();
  SignedHeatmap map{numbered_axis("Layer", a.n_layers), numbered_axis("Head", a.n_heads),
                    result.effects, "Share restored"};
  if (is_by_position(sweep.site)) {
    map.cols = {sweep.pairs.size() > 1 ? "Position, with the first clean prompt" : "Position"};
    for (const TokenId id : sweep.pairs.front().clean.ids)
      map.cols.labels.push_back(from.label(id));
  } else {
    link_to_heads(map, a.n_heads);
  }
  if (sweep.site == PatchSite::HeadByPosition) {
    map.rows = {"Head", {}, a.n_heads};
    for (const HeadId id : all_heads(a)) map.rows.labels.push_back(qt(id.name()));
    map.target_of = [heads = a.n_heads, cols = result.cols](Index row, Index col) {
      return Target{.head = HeadId{row / heads, row % heads}, .item = row * cols + col};
    };
  }
  return signed_heatmap(
      from.caption(sweep_title(sweep, result), QString("patching-") + key_of(sweep.site)),
      std::move(map));
}

}  // namespace residua::ui
