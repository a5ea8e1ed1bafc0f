#pragma once

#include <fmt/format.h>

#include "engine/analyses/request/options.h"
#include "engine/core/strings.h"
#include "engine/paths/pair_file.h"
#include "engine/paths/patching.h"

namespace residua {

struct PatchAnalysis {
  static constexpr About about{"patch", "Patch a clean prompt's activations into a corrupt one's"};

  PairText pair;  ///< With a file, its answers stand in for those that a row lacks.
  std::string file;
  std::vector<std::string> columns;
  std::optional<PatchSite> site;
  std::optional<PatchMetric> metric;
  std::vector<std::string> receivers;
  bool by_id = false;
  /// Made by `resolve`, so that the file is read once.
  std::shared_ptr<const PatchRequest> sweep;

  void parameters(Parameters& p) {
    p("clean", pair.clean, "A prompt on which the model does something");
    p("corrupt", pair.corrupt, "One of as many tokens, on which it does not");
    p("answer", pair.answer, "With its leading space; with --pairs, for rows that have none")
        .shown_as("TOKEN");
    p("versus", pair.versus, "To set it against").shown_as("TOKEN");
    p("pairs", file, "CSV, JSON or Parquet with the columns clean, corrupt, answer and versus")
        .shown_as("FILE")
        .input();
    p("columns", columns,
      "Which column of --pairs is clean, corrupt, answer, versus, answer_id or versus_id; may be "
      "repeated")
        .shown_as("ROLE=NAME");
    p("site", site, "What each cell patches (default: head, or with --receiver, path)")
        .on_page(key_of(PatchSite::Head));
    p("metric", metric, "By default, the first that the answers allow")
        .on_page(key_of(PatchMetric::LogitDifference));
    p("receiver", receivers, "For --site path; may be repeated (default: the logits)")
        .shown_as("L.H.q|k|v");
    p("by-id", by_id, "Prompts and answers are token ids");
  }

  PairFile texts() const { return file.empty() ? PairFile{{pair}} : read_pairs(file, columns); }

  PromptPair encode(const PairText& text, Session& session) const {
    return encode_pair(session.vocabulary(), text,
                       {.as_ids = by_id,
                        .start_token = session.start_token(),
                        .limit = session.architecture().n_ctx});
  }

  void resolve(Session& session) {
    refuse_if(file.empty() ? pair.clean.empty() || pair.corrupt.empty()
                           : !(pair.clean + pair.corrupt).empty(),
              "patch needs --clean and --corrupt, or else --pairs");
    site = site.value_or(receivers.empty() ? PatchSite::Head : PatchSite::Path);
    refuse_if(!receivers.empty() && site != PatchSite::Path, "--receiver goes with --site path");
    refuse_if(file.empty() && !columns.empty(), "--columns goes with --pairs");
    PatchRequest made{.site = *site};
    const PairFile given = texts();
    std::ranges::for_each(given.notes, session.note);
    for (PairText text : given.pairs) {
      if (text.answer.empty()) text.answer = pair.answer;
      if (text.versus.empty()) text.versus = pair.versus;
      made.pairs.push_back(encode(text, session));
    }
    const PromptPair& first = made.pairs.front();
    if (!metric && !file.empty() && !first.versus) {
      session.note(first.answer ? "The first pair has no wrong answer ('versus'), so the metric is "
                                  "the answer's log-probability."
                                : "The first pair has no answer, so the metric is the loss.");
    }
    metric = made.metric = metric.value_or(first.versus   ? PatchMetric::LogitDifference
                                           : first.answer ? PatchMetric::LogProb
                                                          : PatchMetric::Loss);
    made.receivers =
        parse_receivers(join(std::exchange(receivers, {}), ","), session.architecture());
    for (const Component& receiver : made.receivers) receivers.push_back(receiver.name());
    if (const std::string note = spacing_note(session.vocabulary(), made.pairs); !note.empty())
      session.note(note);
    sweep = std::make_shared<const PatchRequest>(std::move(made));
  }

  Patching run(Session& session) const {
    return patch(session.model(), *sweep, session.task,
                 [&](const Patching& so_far) { session.show_so_far(so_far); });
  }

  Provenance provenance(const Patching&, Session& session) const {
    return session.model()->provenance(session.start_token());
  }

  Json to_json(const Patching& result, Session&) const {
    return {{"clean", tidy(result.clean)},  {"corrupt", tidy(result.corrupt)},
            {"site", key_of(*site)},        {"metric", key_of(*metric)},
            {"pairs", sweep->pairs.size()}, {"effects", tidy_rows(result.effects, result.cols)}};
  }

  std::string to_terminal(const Patching& result, Session& session) const {
    const Index n_heads = session.architecture().n_heads;
    TextTable table{fmt::format("Site {}, {}: {:.4f} clean, {:.4f} corrupt\n", key_of(*site),
                                key_of(*metric), result.clean, result.corrupt),
                    {{is_by_position(*site) ? "pos" : "head"}}};
    for (Index col = 0; col < result.cols; ++col) table.rows[0].push_back(std::to_string(col));
    for (Index row = 0; row < result.rows; ++row) {
      table.rows.push_back({site == PatchSite::HeadByPosition
                                ? HeadId{row / n_heads, row % n_heads}.name()
                                : fmt::format("L{}", row)});
      for (const float effect : std::span(result.effects).subspan(row * result.cols, result.cols))
        table.rows.back().push_back(std::isnan(effect) ? "–" : fmt::format("{:.3f}", effect));
    }
    return to_text(table);
  }
};

}  // namespace residua
