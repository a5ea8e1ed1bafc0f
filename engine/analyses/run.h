#pragma once

#include <set>

#include "engine/analyses/request/options.h"
#include "engine/checkpoint/safetensors.h"
#include "engine/core/strings.h"
#include "engine/model/forward.h"

namespace residua {

struct RunAnalysis {
  static constexpr About about{.name = "run",
                               .summary = "Losses, predictions and activations for a text",
                               .reads = kReadsRun,
                               .writes = kWritesFigureOrTensors,
                               .is_cached = false};

  enum class Figure { Loss, Text, Predictions };
  friend constexpr auto choices_of(Figure) {
    using enum Figure;
    return std::to_array<Choice<Figure>>(
        {{Loss, "loss"}, {Text, "text"}, {Predictions, "predictions"}});
  }

  std::vector<std::string> sites;
  std::optional<Index> position;
  Index top = 10;
  Figure figure = Figure::Loss;

  void parameters(Parameters& p) {
    p("save", sites,
      "An activation to write, such as blocks.5.attn.hook_pattern; * matches anything")
        .shown_as("SITE");
    p("position", position, "Whose next token to predict (default: the last)").presentation();
    p("top", top, "How many predictions").range(1, 1'000'000);
    list_figure(p, figure);
  }

  void resolve(Session& session) {
    refuse_if(sites.empty() == session.writes(".safetensors"),
              "--save and -o FILE.safetensors go together");
    position = session.position(position);
  }

  PromptRunPtr run(Session& session) const {
    std::set<Site> kept;
    for (const std::string& name : sites) {
      for (const Site site : find_sites(name, session.architecture())) kept.insert(site);
    }
    return session.run({.losses = true, .top_k = top, .sites = {kept.begin(), kept.end()}});
  }

  /// The likeliest `top` after `position`.
  std::span<const Prediction> predictions(const PromptRun& of) const {
    const std::span all(of.predictions[*position]);
    return all.first(std::min(top, std::ssize(all)));
  }

  Provenance provenance(const PromptRunPtr& of, Session&) const { return of->provenance; }

  Json to_json(const PromptRunPtr& of, Session& session) const {
    Json out{{"ids", of->prompt.ids},
             {"tokens", texts_json(session.vocabulary(), of->prompt.ids)},
             {"loss", tidy(mean_loss(of->token_losses))},
             {"token_losses", tidy(of->token_losses)}};
    for (const Prediction& next : predictions(*of))
      out["predictions"].emplace_back(token_json(session.vocabulary(), next.id))["log_prob"] =
          tidy(next.log_prob);
    if (of->unchanged) out["before"] = to_json(of->unchanged, session);
    return out;
  }

  std::string to_terminal(const PromptRunPtr& of, Session& session) const {
    Json losses;
    for (Index i = 0; i < of->length(); ++i)
      losses.push_back({{"position", i},
                        {"loss", i > 0 ? of->token_losses[i - 1] : NAN},
                        {"token", token_label(of->token_text(i))}});
    losses.push_back({{"position", "mean"}, {"loss", mean_loss(of->token_losses)}, {"token", ""}});
    Json next;
    for (const Prediction& each : predictions(*of))
      next.push_back({{"probability", std::exp(each.log_prob)},
                      {"token", token_label(session.vocabulary().text_of(each.id))}});
    return (of->unchanged ? "Before\n" + to_terminal(of->unchanged, session) + "\nAfter\n" : "") +
           to_text(table_of("", losses, {"position", "loss", "token"})) +
           to_text(table_of("\nAfter position " + std::to_string(*position), next));
  }

  bool write(const PromptRunPtr& of, Session& session) const {
    if (sites.empty()) return false;
    std::vector<TensorToWrite> tensors;
    tensors.reserve(of->sites.size());
    for (const auto& kept : of->sites) {
      tensors.push_back({kept.first.name(),
                         site_shape(session.architecture(), kept.first, of->length()),
                         [&] { return of->model->backend->download(kept.second); }});
    }
    // Sites hold the values of the weights as loaded.
    Provenance origin = of->provenance;
    origin.folded = false;
    write_safetensors(session.output, tensors, {{"provenance", to_text(residua::to_json(origin))}});
    return true;
  }
};

}  // namespace residua
