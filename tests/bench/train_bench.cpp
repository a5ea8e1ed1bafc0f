// train_bench STEPS RECIPE...: each recipe's tokens a second, from its median step on random
// tokens. They take turns, so that a change in the machine's speed falls on all alike.

#include <chrono>
#include <cstdio>
#include <list>

#include <nlohmann/json.hpp>

#include "engine/compute/device.h"
#include "engine/core/random.h"
#include "engine/train/loss.h"
#include "engine/train/optimizer.h"

namespace {

using namespace residua;

struct TimedTrainer {
  TimedTrainer(const char* path, const std::shared_ptr<Backend>& backend)
      : recipe(train::read_recipe(path)),
        parameters(recipe.model, {recipe.data.vocabulary}, backend) {
    parameters.initialize(0);
  }

  void step(Random& random) {
    std::vector rows(recipe.training.rows, train::Row(recipe.model.n_ctx + 1));
    for (train::Row& row : rows) {
      for (TokenId& id : row) id = static_cast<TokenId>(random.below(recipe.data.vocabulary));
    }
    const auto start = std::chrono::steady_clock::now();
    loss_and_gradient(parameters, rows, optimizer.gradient);
    optimizer.step(recipe.training, std::ssize(seconds) + 1);
    seconds.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }

  train::Recipe recipe;
  train::Parameters parameters;
  train::Optimizer optimizer{parameters};
  std::vector<double> seconds;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3) return 2;
  const auto backend = open_device(Device::Cpu);
  std::list<TimedTrainer> trainers;
  for (int i = 2; i < argc; ++i) trainers.emplace_back(argv[i], backend);
  Random random(0);
  for (int step = std::max(std::stoi(argv[1]), 1); step > 0; --step) {
    for (TimedTrainer& each : trainers) each.step(random);
  }
  Json rates = Json::array();
  for (TimedTrainer& each : trainers) {
    std::ranges::sort(each.seconds);
    rates.push_back(static_cast<double>(each.recipe.training.rows * each.recipe.model.n_ctx) /
                    each.seconds[each.seconds.size() / 2]);
  }
  std::puts(rates.dump().c_str());
} catch (...) {
  std::fprintf(stderr, "%s\n", current_error().what());
  return 1;
}
