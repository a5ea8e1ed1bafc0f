#pragma once

#include "engine/analyses/request/options.h"
#include "engine/checkpoint/safetensors.h"
#include "engine/core/strings.h"
#include "engine/paths/attention.h"

namespace residua {

struct AttentionAnalysis {
  static constexpr About about{.name = "attention",
                               .summary = "Attention patterns on a text",
                               .reads = kReadsRun,
                               .writes = kWritesFigureOrTensors,
                               .is_cached = false};

  enum class Figure { Grid, Pattern, Text };
  friend constexpr auto choices_of(Figure) {
    using enum Figure;
    return std::to_array<Choice<Figure>>({{Grid, "grid"}, {Pattern, "pattern"}, {Text, "text"}});
  }

  std::vector<HeadId> heads;
  Weighting weighting = Weighting::Raw;
  std::optional<HeadId> through;
  std::optional<Figure> figure;
  std::optional<Index> query;
  std::optional<Index> key;
  std::optional<HeadId> isolate;
  std::vector<Index> colors;
  bool square_root = false;

  void parameters(Parameters& p) {
    p("head", heads, "A head; repeat it to overlay several (default: all, as a grid)");
    p("weighting", weighting, "What attention is multiplied by")
        .alias("value-weighted", key_of(Weighting::Value), "Multiply attention by |v|")
        .alias("output-weighted", key_of(Weighting::Output), "Multiply attention by |v W_O|");
    p("through", through, "An earlier head, to make each a virtual head");
    list_figure(p, figure);
    p("query", query, "Shade where this position looks (default: the last)");
    p("key", key, "Shade who looks at this position");
    p("isolate", isolate, "Shade only this one of the overlaid heads");
    p("head-color", colors, "From 0 to 5, for each overlaid head in turn").range(0, 5);
    p("sqrt-scale", square_root, "Colour by the square root");
  }

  Figure chosen_figure() const {
    return figure.value_or(heads.size() > 1 || query || key ? Figure::Text
                           : heads.empty()                  ? Figure::Grid
                                                            : Figure::Pattern);
  }

  void resolve(Session& session) {
    refuse_if(through && (heads.empty() || weighting != Weighting::Raw),
              "--through needs --head, and raw patterns");
    refuse_if(query && key, "choose one of --query and --key");
    refuse_if(isolate && std::ranges::count(heads, *isolate) == 0,
              "--isolate names one of the heads given with --head");
    figure = chosen_figure();
    const bool draws = session.writes() && !session.writes(".safetensors");
    refuse_if(draws && figure != Figure::Grid && heads.empty(), "this figure needs --head");
    refuse_if(draws && figure == Figure::Pattern && heads.size() > 1,
              "--figure pattern draws one head");
    for (const HeadId id : std::exchange(heads, {})) {
      if (std::ranges::count(heads, id) == 0) heads.push_back(id);
    }
    session.position(key ? key : query);
  }

  /// Patterns are made from the run as they are needed, since those of a long text would not all
  /// fit in memory.
  PromptRunPtr run(Session& session) const {
    return session.run({.attention_layers = std::ranges::max(shown_heads(session)).layer + 1});
  }

  std::vector<HeadId> shown_heads(Session& session) const {
    return heads.empty() || figure == Figure::Grid ? all_heads(session.architecture()) : heads;
  }

  PatternOptions options(const Session& session) const {
    return {weighting, !session.inputs.raw_weights};
  }

  HeadPattern pattern(HeadId id, Session& session) const {
    return std::move(
        attention_patterns(*session.run(), {{id}, options(session), 0, through}).heads.front());
  }

  /// Those of the next few heads.
  Patterns patterns_from(Index first, const std::vector<HeadId>& all, Session& session) const {
    const PromptRunPtr of = session.run();
    const auto end = all.begin() + std::min(first + heads_at_once(of->length()), std::ssize(all));
    return attention_patterns(*of, {{all.begin() + first, end}, options(session), 0, through});
  }

  void for_each_pattern(Session& session,
                        const std::function<void(const HeadPattern&)>& use) const {
    const std::vector<HeadId> all = shown_heads(session);
    for (Index first = 0; first < std::ssize(all); first += heads_at_once(session.run()->length()))
      std::ranges::for_each(patterns_from(first, all, session).heads, use);
  }

  static Json strongest(const HeadPattern& of, Index at) {
    const auto row = std::span(of.values).subspan(at * of.side, at + 1);
    const auto best = std::ranges::max_element(row);
    return {{"head", of.head.name()},
            {"strongest_key", best - row.begin()},
            {"attention", tidy(*best)}};
  }

  Provenance provenance(const PromptRunPtr& of, Session&) const { return of->provenance; }

  Json to_json(const PromptRunPtr& of, Session& session) const {
    Json out{{"ids", of->prompt.ids},
             {"tokens", texts_json(session.vocabulary(), of->prompt.ids)},
             {"weighting", key_of(weighting)},
             {"query", session.position(query)}};
    for_each_pattern(session, [&](const HeadPattern& own) {
      Json& entry = out["heads"].emplace_back(strongest(own, session.position(query)));
      if (heads.size() > 1) entry["pattern"] = tidy_rows(own.values, own.side);
      if (!heads.empty() && own.head == heads.front())
        out["pattern"] = tidy_rows(own.values, own.side);
    });
    return out;
  }

  /// Each query's strongest key for a chosen head; otherwise one query's in every head.
  std::string to_terminal(const PromptRunPtr& of, Session& session) const {
    const auto named = [&](Index at) {
      return token_label(of->token_text(at)) + " (" + std::to_string(at) + ")";
    };
    Json rows;
    for_each_pattern(session, [&](const HeadPattern& own) {
      for (Index at = 0; at < own.side; ++at) {
        if ((heads.empty() || query) && at != session.position(query)) continue;
        Json& row = rows.emplace_back(strongest(own, at));
        row.update({{"query", named(at)}, {"strongest key", named(row["strongest_key"])}});
      }
    });
    return to_text(table_of("", rows, {"head", "query", "strongest key", "attention"}));
  }

  bool write(const PromptRunPtr& of, Session& session) const {
    if (!session.writes(".safetensors")) return false;
    // The tensors are asked for in order, and their patterns are made several at a time.
    const std::vector<HeadId> all = shown_heads(session);
    const Index step = heads_at_once(of->length());
    Patterns made;
    std::vector<TensorToWrite> tensors;
    tensors.reserve(all.size());
    for (Index i = 0; i < std::ssize(all); ++i) {
      tensors.push_back({all[i].name(), {of->length(), of->length()}, [&, i] {
                           if (i % step == 0) made = patterns_from(i, all, session);
                           return std::move(made.heads[i % step].values);
                         }});
    }
    Provenance origin = of->provenance;
    origin.folded = options(session).folded;
    write_safetensors(session.output, tensors, {{"provenance", to_text(residua::to_json(origin))}});
    return true;
  }
};

}  // namespace residua
