#pragma once

#include "engine/analyses/request/options.h"
#include "engine/checkpoint/dictionary/dictionary_files.h"
#include "engine/train/dictionary/dictionary_folder.h"

namespace residua {

struct DictionaryCurvesAnalysis {
  static constexpr About about{"dictionary-curves", "Draw the log of a dictionary's training",
                               kReadsFiles};

  enum class Figure { Variance, Dead };
  friend constexpr auto choices_of(Figure) {
    return std::to_array<Choice<Figure>>({{Figure::Variance, "variance"}, {Figure::Dead, "dead"}});
  }

  std::string folder;
  Figure figure = Figure::Variance;

  void parameters(Parameters& p) {
    p("run", folder, "A folder that train-dictionary wrote, or a bundled dictionary")
        .argument("RUN")
        .input();
    list_figure(p, figure);
  }

  train::DictionaryRun run(Session& session) const {
    const bool is_bundled =
        !is_folder(folder) && std::ranges::count(bundled_dictionaries(), folder) > 0;
    return train::read_dictionary_run(is_bundled ? locate_coders(folder, session.task)[0]
                                                 : fs::path(folder));
  }

  Provenance provenance(const train::DictionaryRun& trained, Session&) const {
    return {.model = trained.recipe.model.model,
            .weights_hash = trained.weights_hash,
            .seed = trained.recipe.seed};
  }

  Json to_json(const train::DictionaryRun& trained, Session&) const {
    Json rows = Json::array();
    for (const train::DictionaryLogEntry& entry : trained.log) {
      rows.push_back({{"step", entry.step},
                      {"tokens", entry.step * trained.recipe.batch_tokens},
                      {"variance_explained", entry.variance_explained},
                      {"l0", entry.l0},
                      {"dead_share", entry.dead_share}});
    }
    return {{"log", rows}};
  }
};

}  // namespace residua
