#include "engine/train/trainer.h"

#include <chrono>

#include <fmt/format.h>

#include "engine/core/strings.h"
#include "engine/train/loss.h"
#include "engine/train/run_folder.h"

namespace residua::train {
namespace {

using Clock = std::chrono::steady_clock;
constexpr auto kBetweenSaves = std::chrono::seconds(60);

class Trainer {
 public:
  Trainer(const Recipe& recipe, Dataset& data, const fs::path& folder,
          const std::shared_ptr<Backend>& backend)
      : recipe_(recipe),
        schedule_(recipe.training),
        data_(data),
        held_out_(data.held_out()),
        parameters_(recipe.model, data.vocabulary(), backend),
        optimizer_(parameters_),
        folder_(folder, recipe, data) {}

  TrainResult run(const Task& task, const OnLog& on_log) {
    if (std::optional<RunState> saved = folder_.resume(optimizer_)) {
      state_ = std::move(*saved);
    } else {
      parameters_.initialize(recipe_.seed);
      log(NAN);
      checkpoint();
    }
    const Index resumed = state_.step;
    if (on_log) on_log(state_.log);
    std::chrono::duration<double> working{};
    Clock::time_point saved_at = Clock::now();
    while (state_.step < schedule_.steps) {
      pause_if_asked(task);
      const Clock::time_point start = Clock::now();
      const double length = step();
      working += Clock::now() - start;
      const bool keeps = state_.step % schedule_.checkpoint_every == 0 ||
                         state_.step == schedule_.end_of_decay() || state_.step == schedule_.steps;
      if (keeps || state_.step % schedule_.log_every == 0) {
        log(length);
        if (on_log) on_log(state_.log);
      }
      if (!keeps && Clock::now() - saved_at < kBetweenSaves) continue;
      keeps ? checkpoint() : folder_.save_state(optimizer_, state_);
      saved_at = Clock::now();
    }
    return {state_.log, resumed, parameters_.count(),
            static_cast<double>(tokens_in(state_.step - resumed)) / working.count()};
  }

 private:
  Index tokens_in(Index steps) const { return steps * schedule_.rows * recipe_.model.n_ctx; }

  void pause_if_asked(const Task& task) const try {
    task.report({fmt::format("Training, held-out loss {:.3f}", state_.log.back().held_out_loss),
                 state_.step, schedule_.steps});
  } catch (const Cancelled&) {
    folder_.save_state(optimizer_, state_);
    throw;
  }

  double step() try {
    const std::vector<Row> rows =
        data_.batch(recipe_.seed, state_.step + 1, schedule_.rows,
                    schedule_.pieces_at(state_.step + 1, recipe_.model.n_ctx));
    const double loss = loss_and_gradient(parameters_, rows, optimizer_.gradient);
    ++state_.step;
    check_loss(loss);
    const double length = optimizer_.step(schedule_, state_.step);
    if (!std::isfinite(length)) diverged("its gradient is not finite");
    state_.loss_sum += loss;
    return length;
  } catch (const OutOfMemory&) {
    throw step_too_large();
  } catch (const std::bad_alloc&) {
    throw step_too_large();
  }

  Error step_too_large() const {
    return {fmt::format("There is not enough memory for a step of {} of {}",
                        counted(schedule_.rows, "row"), counted(recipe_.model.n_ctx, "token")),
            "Lower training.rows in the recipe, or make the model smaller"};
  }

  // Guessing at random loses the log of the vocabulary's size.
  void check_loss(double loss) const {
    if (!(loss < 2 * std::log(data_.vocabulary().size) + 1))
      diverged(fmt::format("its loss is {:.4g}", loss));
  }

  [[noreturn]] void diverged(const std::string& sign) const {
    Index last = std::max<Index>(state_.step - 1, 0) / schedule_.checkpoint_every *
                 schedule_.checkpoint_every;
    if (state_.step > schedule_.end_of_decay()) last = std::max(last, schedule_.end_of_decay());
    throw Error(
        fmt::format(
            "Training diverged at step {}: {}. The last good checkpoint, of step {}, is kept",
            grouped(state_.step), sign, grouped(last)),
        "Lower learning_rate or lengthen warmup_steps, and train into a new folder");
  }

  void log(double gradient_length) {
    const Model& model = parameters_.model();
    LogEntry entry{state_.step, tokens_in(state_.step)};
    if (!state_.log.empty()) {
      entry.loss = std::exchange(state_.loss_sum, 0) /
                   static_cast<double>(state_.step - state_.log.back().step);
      entry.learning_rate = schedule_.rate_at(state_.step);
    }
    entry.held_out_loss = loss_on(model, held_out_);
    check_loss(entry.held_out_loss);
    entry.gradient_length = gradient_length;
    entry.n_heads = recipe_.model.n_heads;
    if (recipe_.model.n_layers > 0 && recipe_.model.n_ctx >= 5)
      entry.head_scores = score_heads(model, {}).values;
    entry.neurons = measure_neurons(model, held_out_);
    state_.log.push_back(std::move(entry));
  }

  // The state goes last: if it is missing, the steps since the one before are taken again.
  void checkpoint() const {
    folder_.save_model(parameters_, state_.step);
    folder_.save_state(optimizer_, state_);
  }

  const Recipe& recipe_;
  const Schedule& schedule_;
  Dataset& data_;
  std::vector<Row> held_out_;
  Parameters parameters_;
  Optimizer optimizer_;
  RunFolder folder_;
  RunState state_;
};

}  // namespace

TrainResult train(const Recipe& recipe, Dataset& data, const fs::path& folder,
                  const std::shared_ptr<Backend>& backend, const Task& task, const OnLog& on_log) {
  return Trainer(recipe, data, folder, backend).run(task, on_log);
}

Workload workload_of(const Recipe& recipe) {
  const ModelRecipe& m = recipe.model;
  Index width = m.d_model;
  if (recipe.comparison) {
    for (const Index each : recipe.comparison->widths) width = std::max(width, each);
  }
  const Index heads = m.n_heads * m.d_head * width / m.d_model;
  const Index d_mlp = m.d_mlp * width / m.d_model;
  const Index tokens = recipe.training.rows * m.n_ctx;
  const Index parameters =
      width * (m.n_layers * (4 * heads + 2 * d_mlp) + 2 * recipe.data.vocabulary);
  // What each layer keeps for the backward pass, and as much twice over for the one at work.
  const Index activations = tokens * (m.n_layers + 2) * (2 * width + 4 * heads + 3 * d_mlp);
  const Index squares = std::min<Index>(2 * m.n_heads * tokens * m.n_ctx, 64 << 20);
  const Index logits = std::min<Index>(tokens, 4096) * recipe.data.vocabulary;
  return {4 * parameters, 4 * (3 * parameters + activations + squares + logits), true};
}

}  // namespace residua::train
