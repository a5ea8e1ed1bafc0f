#pragma once

#include "ui/pages/request_page.h"
#include "ui/state/live_job.h"
#include "ui/state/workbench.h"

namespace residua::ui {

/// Training, series of checkpoints, evaluation, and the training of dictionaries.
RequestPage* make_training_page(Workbench& bench);

// Its tabs work on models of their own, so their jobs outlast a change of the window's model.
RequestPage* make_run_tab(Workbench& bench, const std::function<void(const Request&)>& open);
RequestPage* make_series_tab(Workbench& bench);
RequestPage* make_evaluation_tab(Workbench& bench);

RequestPage* make_dictionary_tab(Workbench& bench);

/// A folder for a new run, in the user's home, whose name begins with `stem`.
QString unused_run_folder(const QString& stem);

/// Runs an analysis in a session of its own, and shows its result as it fills in.
template <class Own>
void start_analysis(LiveJob<ResultOf<Own>>& job, const QString& label, const Own& analysis,
                    const Inputs& inputs, const DeviceRequest& device) {
  job.start(label, [=](const Task& task, const auto& show) {
    Session session;
    session.inputs = inputs;
    session.task = task;
    session.devices = std::make_shared<Devices>(device);
    session.show_partial = [&](const AnyResult& so_far) {
      show(*static_cast<const ResultOf<Own>*>(so_far.get()));
    };
    show(analysis.run(session));
  });
}

}  // namespace residua::ui
