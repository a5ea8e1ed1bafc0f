#pragma once

#include "engine/compute/device.h"
#include "engine/model/head_scores.h"

namespace residua::train {

constexpr int kUsualMembers = 16;

struct SeriesMember {
  Index step = 0;
  std::string model;  ///< As a model is named anywhere.
};

/// By step, which is the last number in a name. `source` is a folder of checkpoints (each a folder
/// or a weights file), a training run, a hub id with numbered branches, or one with revisions of
/// your choice: "org/name@step0,step512". Of more than `most`, those nearest to an even spread on a
/// logarithmic scale are taken.
std::vector<SeriesMember> find_series(const std::string& source, Index most, const Task& task = {});

struct ScoredSeries {
  std::string source;
  Index most = 0;
  std::vector<SeriesMember> members;
  std::vector<HeadScores> scores;  ///< Of as many members as have been scored.
};

/// Opens one checkpoint at a time.
ScoredSeries score_series(const std::string& source, Index most, const HeadScoresRequest& request,
                          Devices& devices, const Task& task = {},
                          const std::function<void(const ScoredSeries&)>& on_member = {});

}  // namespace residua::train
