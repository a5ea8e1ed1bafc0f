#pragma once

#include <map>

#include <nlohmann/json.hpp>

#include "engine/checkpoint/open_request.h"
#include "engine/core/json_reader.h"
#include "engine/corpus/corpus.h"
#include "ui/state/navigator.h"

namespace residua::ui {

/// How to find a model again, and to know that it is the same.
struct ModelLink {
  OpenRequest source;
  std::string weights_hash;  ///< Empty if any weights will do.

  bool operator==(const ModelLink&) const = default;
};

/// All that decides what the window shows.
struct SavedView {
  ModelLink model;  ///< Unnamed if there is none.
  std::optional<QString> prompt;
  bool start_token = true;
  bool folded = true;
  QStringList interventions;
  QString reference;
  bool before = false;  ///< The run with no interventions is the one on show.
  Place place;          ///< Its page and selection. The choice of view is among the controls.
  std::map<HeadId, Index> colors;
  /// By page and then by name, those that are not as they began. Other pages are left alone.
  Json controls = Json::object();
  CorpusRequest corpus;
  std::string index;
  std::string units = kNeuronSpace;  ///< The key of the space that is listed.
  std::string study;
};

/// In the order of `Page`.
inline constexpr std::array kPageKeys{"heads",       "attention", "circuits", "eigenvalues",
                                      "composition", "stream",    "paths",    "patching",
                                      "neurons",     "study",     "training"};

Json to_json(const ModelLink& link);
ModelLink read_link(const JsonReader& fields);
Json to_json(const SavedView& view);
SavedView read_view(const JsonReader& fields);

/// "5.1", whatever the model.
std::optional<HeadId> head_named(const QString& name);

}  // namespace residua::ui
