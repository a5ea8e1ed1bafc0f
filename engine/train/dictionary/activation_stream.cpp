#include "engine/train/dictionary/activation_stream.h"

#include <numeric>

#include <fmt/format.h>

#include "engine/core/digest.h"
#include "engine/core/random.h"
#include "engine/core/strings.h"
#include "engine/model/forward.h"
#include "engine/units/scan/windows.h"

namespace residua::train {

ActivationStream::ActivationStream(const Model& model, const DictionaryRecipe& recipe,
                                   const Task& task)
    : model_(model),
      recipe_(recipe),
      input_(recipe.input(model.architecture), model),
      output_(recipe.output(model.architecture), model) {
  if (recipe.corpus.paths.empty())
    throw Error("There is no text to train on", "Give some with --corpus, or set data.corpus");
  require_rereadable(recipe.corpus);
  const std::optional<TokenId> start =
      recipe.start_token ? model.vocabulary.start_token : std::nullopt;
  const Index wanted = recipe.steps * recipe.batch_tokens;
  CorpusRequest request = recipe.corpus;
  request.max_tokens =
      std::min(request.max_tokens, wanted + (start ? 0 : ceil_div(wanted, recipe.window - 1)));
  const TokenCorpus corpus = tokenize_corpus(model.vocabulary, request, task);
  windows_ = windows_of(corpus, recipe.window, start);
  Digest digest(Digest::Kind::Sha256);
  for (const std::vector<TokenId>& window : windows_) {
    tokens_ += std::ssize(window) - 1;
    digest.add({reinterpret_cast<const char*>(window.data()), window.size() * sizeof(TokenId)});
  }
  hash_ = digest.finish();
  if (tokens_ < recipe.batch_tokens) {
    throw Error(fmt::format("The corpus has {}, and one step takes {}", counted(tokens_, "token"),
                            grouped(recipe.batch_tokens)),
                "Use more text, or fewer tokens in a batch");
  }
  notes_ = corpus.report.notes;
  notes_.push_back(fmt::format("Training makes {:.2f} passes through {}.",
                               static_cast<double>(wanted) / static_cast<double>(tokens_),
                               counted(tokens_, "token")));
}

void ActivationStream::order_pass(Index pass) {
  if (std::exchange(pass_, pass) == pass) return;
  order_.resize(windows_.size());
  std::iota(order_.begin(), order_.end(), 0);
  Random(mixed(recipe_.seed, 2 * pass)).shuffle(order_);
  starts_.assign(1, 0);
  for (const Index window : order_)
    starts_.push_back(starts_.back() + std::ssize(windows_[window]) - 1);
}

// The passes lie end to end, and each round takes the next stretch of their tokens.
void ActivationStream::fill(Index round, const Task& task) {
  Backend& backend = *model_.backend;
  const Architecture& a = model_.architecture;
  const Index whole = recipe_.shuffled_steps * recipe_.batch_tokens;
  const Index size = std::min(whole, recipe_.steps * recipe_.batch_tokens - round * whole);
  const bool transcodes = !recipe_.output_site.empty();
  round_ = -1;
  if (!inputs_) {
    const Index rows = std::min(whole, recipe_.steps * recipe_.batch_tokens);
    inputs_ = backend.tensor(rows, recipe_.input(a).width(a));
    targets_ = transcodes ? backend.tensor(rows, recipe_.output(a).width(a)) : inputs_;
  }
  const Index at_once = backend.is_host() ? 1024 : 8192;
  for (Index done = 0; done < size;) {
    std::vector<RowPlan> plans;
    for (const Index end = std::min(done + at_once, size); done < end;) {
      const Index token = round * whole + done;
      order_pass(token / tokens_);
      const Index place = std::ranges::upper_bound(starts_, token % tokens_) - starts_.begin() - 1;
      const std::vector<TokenId>& ids = windows_[order_[place]];
      const Index first = 1 + token % tokens_ - starts_[place];
      const Index count = std::min(std::ssize(ids) - first, size - done);
      const auto keep = [&](const TapView& tap, const Tensor& store) {
        return Keep{tap.site(), [&backend, &tap, first,
                                 to = store.row_range(done, count)](const ConstMatrixRef& x) {
                      backend.run(ops::Combine{tap.read(x.row_range(first, to.rows)), to});
                    }};
      };
      plans.push_back({.ids = {ids.begin(), ids.begin() + first + count}});
      plans.back().keep.push_back(keep(input_, inputs_));
      if (transcodes) plans.back().keep.push_back(keep(output_, targets_));
      done += count;
    }
    forward(model_, plans, {.stop = task.stop, .yield = task.yield});
  }
  shuffled_.resize(size);
  std::iota(shuffled_.begin(), shuffled_.end(), 0);
  Random(mixed(recipe_.seed, 2 * round + 1)).shuffle(shuffled_);
  round_ = round;
}

ActivationBatch ActivationStream::batch(Index step, const Task& task) {
  if (const Index round = (step - 1) / recipe_.shuffled_steps; round != round_) fill(round, task);
  const auto rows = std::span(shuffled_).subspan(
      (step - 1) % recipe_.shuffled_steps * recipe_.batch_tokens, recipe_.batch_tokens);
  const Matrix inputs = Matrix::of(*model_.backend, inputs_).picked(rows);
  return {inputs, recipe_.output_site.empty() ? inputs
                                              : Matrix::of(*model_.backend, targets_).picked(rows)};
}

}  // namespace residua::train
