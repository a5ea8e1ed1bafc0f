#include "ui/figures/patch_figures.h"

#include "engine/core/strings.h"
#include "ui/charts/painting.h"
#include "ui/charts/pair_text.h"
#include "ui/charts/signed_heatmap.h"
#include "ui/figures/command_line.h"

namespace residua::ui {
namespace {

CommandLine command_of(const Model& model, const OpenRequest& source, const PatchQuestion& asked,
                       PatchMetric metric) {
  CommandLine line("patch", source, model.provenance(asked.start_token));
  if (asked.file.empty()) {
    line.option("--clean", asked.pair.clean).option("--corrupt", asked.pair.corrupt);
  } else {
    line.option("--pairs", asked.file);
  }
  if (!asked.pair.answer.empty()) line.option("--answer", asked.pair.answer);
  if (!asked.pair.versus.empty()) line.option("--versus", asked.pair.versus);
  line.option("--site", key_of(asked.site)).option("--metric", key_of(metric));
  if (asked.site == PatchSite::Path && !asked.receivers.empty())
    line.option("--receiver", asked.receivers);
  return line.flag("--by-id", asked.as_ids).flag("--no-bos", !asked.start_token);
}

QString sweep_title(const PatchRequest& request, const Patching& result) {
  constexpr std::array kSites{"Residual stream", "Attention output",  "MLP output",
                              "Heads",           "Heads by position", "Heads' queries",
                              "Heads' keys",     "Heads' values",     "Heads' patterns",
                              "Paths to "};
  constexpr std::array kMetrics{"logit difference", "log-probability", "loss"};
  QStringList receivers;
  for (const Component& receiver : request.receivers) receivers << qt(receiver.name());
  const Index pairs = std::ssize(request.pairs);
  return kSites.at(static_cast<int>(request.site)) +
         (request.site != PatchSite::Path ? ""
          : receivers.isEmpty()           ? "the logits"
                                          : receivers.join(", ")) +
         QString(": %1 %2 clean, %3 corrupt")
             .arg(kMetrics.at(static_cast<int>(request.metric)), decimal(result.clean, 3),
                  decimal(result.corrupt, 3)) +
         (pairs == 1 ? ""
          : result.pairs_done < pairs
              ? QString(", pair %1 of %2").arg(result.pairs_done + 1).arg(pairs)
              : qt(", " + counted(pairs, "pair")));
}

}  // namespace

PatchRequest PatchQuestion::request(const Vocabulary& vocabulary,
                                    const Architecture& architecture) const {
  PatchRequest made{.site = site};
  for (PairText text : file.empty() ? std::vector{pair} : read_pairs(file)) {
    if (text.answer.empty()) text.answer = pair.answer;
    if (text.versus.empty()) text.versus = pair.versus;
    made.pairs.push_back(
        encode_pair(vocabulary, text,
                    {.as_ids = as_ids, .start_token = start_token, .limit = architecture.n_ctx}));
  }
  const PromptPair& first = made.pairs.front();
  made.metric = metric.value_or(first.versus   ? PatchMetric::LogitDifference
                                : first.answer ? PatchMetric::LogProb
                                               : PatchMetric::Loss);
  if (site == PatchSite::Path) made.receivers = parse_receivers(receivers, architecture);
  return made;
}

std::string spacing_note(const Vocabulary& vocabulary, const PatchRequest& request) {
  for (const PromptPair& pair : request.pairs) {
    for (const std::optional<TokenId> id : {pair.answer, pair.versus}) {
      const auto spaced = id && vocabulary.tokenizer
                              ? vocabulary.tokenizer->id_of(" " + vocabulary.text_of(*id))
                              : std::nullopt;
      if (spaced && std::ranges::count(pair.clean.ids, *spaced) > 0 &&
          std::ranges::count(pair.clean.ids, *id) == 0)
        return "Answers are read as written: '" + printable(vocabulary.text_of(*id)) +
               "' has no leading space, as it has in the prompt.";
    }
  }
  return {};
}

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

FigurePtr patch_heatmap(const Model& model, const OpenRequest& source,
                        const PatchQuestion& question, const PatchRequest& request,
                        const Patching& result) {
  const Architecture& a = model.architecture;
  SignedHeatmap map{numbered_axis("Layer", a.n_layers), numbered_axis("Head", a.n_heads),
                    result.effects, "Share restored"};
  if (is_by_position(request.site)) {
    map.cols = {request.pairs.size() > 1 ? "Position, with the first clean prompt" : "Position"};
    for (const TokenId id : request.pairs.front().clean.ids)
      map.cols.labels.push_back(qt(token_label(model.vocabulary.text_of(id))));
  } else {
    link_to_heads(map, a.n_heads);
  }
  if (request.site == PatchSite::HeadByPosition) {
    map.rows = {"Head", {}, a.n_heads};
    for (const HeadId id : all_heads(a)) map.rows.labels.push_back(qt(id.name()));
    map.target_of = [heads = a.n_heads, cols = result.cols](Index row, Index col) {
      return Target{.head = HeadId{row / heads, row % heads}, .item = row * cols + col};
    };
  }
  return signed_heatmap({sweep_title(request, result), QString("patching-") + key_of(request.site),
                         command_of(model, source, question, request.metric).text(),
                         model.provenance(question.start_token)},
                        std::move(map));
}

}  // namespace residua::ui
