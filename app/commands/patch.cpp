#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "app/weight_command.h"
#include "engine/core/strings.h"
#include "ui/figures/patch_figures.h"

namespace residua::app {
namespace {

struct PatchOptions {
  ui::PatchQuestion question;
  std::string site;
  std::string metric;
  std::vector<std::string> receivers;
};

template <class List>
std::vector<std::string> keys_of(const List& all) {
  std::vector<std::string> keys(all.size());
  std::ranges::transform(all, keys.begin(), [](auto each) { return key_of(each); });
  return keys;
}

std::string to_table(const Patching& result, const PatchRequest& request, Index n_heads) {
  std::string out = fmt::format("Site {}, {}: {:.4f} clean, {:.4f} corrupt\n\n{:>6}",
                                key_of(request.site), key_of(request.metric), result.clean,
                                result.corrupt, is_by_position(request.site) ? "pos" : "head");
  for (Index col = 0; col < result.cols; ++col) out += fmt::format("{:7}", col);
  for (Index row = 0; row < result.rows; ++row) {
    out += fmt::format("\n{:>6}", request.site == PatchSite::HeadByPosition
                                      ? HeadId{row / n_heads, row % n_heads}.name()
                                      : fmt::format("L{}", row));
    for (Index col = 0; col < result.cols; ++col)
      out += fmt::format("{:>7}",
                         ui::decimal(result.effects[row * result.cols + col], 3).toStdString());
  }
  return out + "\n";
}

void run_patch(Context& context, const PatchOptions& o) {
  ui::PatchQuestion question = o.question;
  const PairText& pair = question.pair;
  if (question.file.empty() ? pair.clean.empty() || pair.corrupt.empty()
                            : !(pair.clean + pair.corrupt).empty())
    throw UsageError("patch needs --clean and --corrupt, or else --pairs");
  question.site =
      choice(kPatchSites, o.site, o.receivers.empty() ? PatchSite::Head : PatchSite::Path);
  if (!o.receivers.empty() && question.site != PatchSite::Path)
    throw UsageError("--receiver goes with --site path");
  if (!o.metric.empty()) question.metric = choice(kPatchMetrics, o.metric, PatchMetric::Loss);
  question.receivers = join(o.receivers, ",");
  question.start_token = !context.arguments().no_bos;

  const Checkpoint checkpoint = context.open();
  const PatchRequest request = question.request(checkpoint.vocabulary, checkpoint.architecture());
  if (const std::string note = ui::spacing_note(checkpoint.vocabulary, request); !note.empty())
    context.note(note);
  const auto model = context.load(checkpoint);
  const Patching result = patch(model, request, context.task());
  if (context.writes())
    context.write_figure(
        ui::patch_heatmap(*model, context.arguments().open, question, request, result));
  const auto json = [&] {
    Json out{{"clean", tidy(result.clean)},
             {"corrupt", tidy(result.corrupt)},
             {"site", key_of(request.site)},
             {"metric", key_of(request.metric)},
             {"pairs", request.pairs.size()}};
    for (Index row = 0; row < result.rows; ++row)
      out["effects"].push_back(
          tidy(std::span(result.effects).subspan(row * result.cols, result.cols)));
    return out;
  };
  context.print(model->provenance(question.start_token), json,
                [&] { return to_table(result, request, model->architecture.n_heads); });
}

}  // namespace

Command patch_command() {
  const auto list = [](PatchOptions& o) -> std::vector<Option> {
    PairText& pair = o.question.pair;
    return {
        {"--clean", "TEXT", "A prompt on which the model does something", &pair.clean},
        {"--corrupt", "TEXT", "One of as many tokens, on which it does not", &pair.corrupt},
        {"--answer", "TOKEN", "With its leading space; with --pairs, for rows that have none",
         &pair.answer},
        {"--versus", "TOKEN", "To set it against", &pair.versus},
        {"--pairs", "FILE", "CSV or JSON Lines with the columns clean, corrupt, answer and versus",
         &o.question.file},
        {"--site", "", "What each cell patches (default: head, or with --receiver, path)", &o.site,
         keys_of(kPatchSites)},
        {"--metric", "", "By default, the first that the answers allow", &o.metric,
         keys_of(kPatchMetrics)},
        {"--receiver", "L.H.q|k|v", "For --site path; may be repeated (default: the logits)",
         &o.receivers},
        {"--by-id", "", "Prompts and answers are token ids", &o.question.as_ids}};
  };
  return weight_command<PatchOptions>(
      "patch", "Patch a clean prompt's activations into a corrupt one's", list, run_patch);
}

}  // namespace residua::app
