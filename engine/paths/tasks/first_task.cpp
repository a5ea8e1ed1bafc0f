#include "engine/paths/tasks/first_task.h"

#include "engine/paths/tasks/task_runner.h"

namespace residua {
namespace {

constexpr Index kTrialRows = 16;
// A model that guesses gets this many of the trial's rows right about once in a hundred times.
constexpr float kGoodAccuracy = 13.0F / kTrialRows;

}  // namespace

BuiltInTask first_task_for(const std::shared_ptr<const Model>& model, const TaskSettings& settings,
                           const Task& task) {
  using enum BuiltInTask;
  std::optional<BuiltInTask> best;
  float best_accuracy = -1;
  std::exception_ptr last_fault;
  for (const BuiltInTask each : {Ioi, Induction, Agreement, GreaterThan}) {
    TaskPtr trial;
    try {
      trial = std::make_shared<const PromptTask>(make_task({.built_in = each, .rows = kTrialRows},
                                                           settings, model->vocabulary,
                                                           model->architecture));
    } catch (const Error&) {
      // Induction asks the least of a model, so its reason is the one to give.
      if (each == Induction) last_fault = std::current_exception();
      continue;
    }
    const Measurement measured = measure({model, trial}, task);
    const float accuracy = measured.has_no_gap() ? 0 : average(measured.correct).value;
    if (accuracy >= kGoodAccuracy && measured.warnings().empty()) return each;
    if (accuracy > best_accuracy) std::tie(best, best_accuracy) = std::pair(each, accuracy);
  }
  if (!best) std::rethrow_exception(last_fault);
  return *best;
}

}  // namespace residua
