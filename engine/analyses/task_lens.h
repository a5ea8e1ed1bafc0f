#pragma once

#include "engine/analyses/request/task_options.h"

namespace residua {

struct TaskLensAnalysis {
  static constexpr About about{
      "task-lens", "The logit lens over a task: its metric after each layer", kReadsTask};

  void parameters(Parameters&) {}

  TaskLens run(Session& session) const {
    return with_warnings(lens_over_task(session.experiment(), session.task, session.on_partial()),
                         session);
  }

  static Json layers_json(const TaskLens& lens) {
    Json list = Json::array();
    for (Index layers = 0; layers < lens.now.cols(); ++layers) {
      Json& entry = list.emplace_back(mean_json(lens.now.mean(layers)));
      entry["layers"] = layers;
      if (lens.measured.is_changed) entry["before"] = tidy(lens.before.mean(layers).value);
    }
    return list;
  }

  Json to_json(const TaskLens& lens, Session& session) const {
    Json out = measurement_json(lens.measured, session);
    out["lens"] = layers_json(lens);
    return out;
  }

  std::string to_terminal(const TaskLens& lens, Session& session) const {
    return measurement_text(lens.measured, session) + "\n" +
           to_text(table_of("", layers_json(lens)));
  }
};

}  // namespace residua
