#include "engine/units/features/fit.h"

#include <fmt/format.h>

#include "engine/core/strings.h"
#include "engine/model/forward.h"

namespace residua {
namespace {

std::string percent_or_none(float share) {
  if (std::isnan(share)) return "an unknown share";
  return fmt::format("{:.1f}%", 100 * share);
}

// Adds `changes`, which are in the coder's basis, to every position of its output but the first.
Edit edit_adding(const FeatureLayer& layer, const Matrix& changes) {
  return {.site = layer.output.site(), .change = [layer, changes](const MatrixRef& x) {
            const Matrix later = layer.output.change_at_site(changes).row_range(1, x.rows - 1);
            changes.backend->run(ops::Combine{later, x.row_range(1, x.rows - 1), 1, true});
          }};
}

}  // namespace

void FitSums::add(const FeatureLayer::Reading& reading) {
  const Index width = reading.target.cols;
  const Index size = reading.code.features.cols;
  means_.resize(width);
  fired_.resize(size);
  const std::vector<float> targets = reading.target.values();
  const std::vector<float> errors = reading.error().values();
  for (Index row = 1; row < reading.target.rows; ++row) {
    ++tokens_;
    for (Index col = 0; col < width; ++col) {
      const double target = targets[row * width + col];
      const double from_mean = target - means_[col];
      means_[col] += from_mean / static_cast<double>(tokens_);
      squared_deviation_ += from_mean * (target - means_[col]);
      squared_error_ += std::pow(double{errors[row * width + col]}, 2);
    }
  }
  const std::vector<float> features = reading.code.features.values();
  for (Index i = size; i < std::ssize(features); ++i) {
    if (features[i] == 0) continue;
    ++activations_;
    fired_[i % size] = true;
  }
}

float FitSums::l0() const {
  return tokens_ > 0 ? static_cast<float>(activations_) / static_cast<float>(tokens_) : NAN;
}

float FitSums::variance_explained() const {
  return squared_deviation_ > 0 ? static_cast<float>(1 - squared_error_ / squared_deviation_) : NAN;
}

float LayerFit::loss_recovered() const {
  return zeroed_loss > clean_loss ? (zeroed_loss - spliced_loss) / (zeroed_loss - clean_loss) : NAN;
}

std::string LayerFit::summary() const {
  return fmt::format(
      "L0 {:.1f}, {} of variance explained, {} of loss recovered ({:+.3f} nats), on {}", l0,
      percent_or_none(variance_explained), percent_or_none(loss_recovered()),
      spliced_loss - clean_loss, counted(tokens, "token"));
}

Texts windows_of(const TokenCorpus& corpus, Index window, std::optional<TokenId> start_token) {
  const Index step = window - (start_token ? 1 : 0);
  Texts all;
  for (Index i = 0; step > 0 && i < std::ssize(corpus.ends); ++i) {
    const std::span document = corpus.document(i);
    for (Index first = 0; first < std::ssize(document); first += step) {
      const std::span own = document.subspan(first, std::min(step, std::ssize(document) - first));
      std::vector<TokenId> ids(start_token ? 1 : 0, start_token.value_or(0));
      ids.insert(ids.end(), own.begin(), own.end());
      if (ids.size() > 1) all.push_back(std::move(ids));
    }
  }
  return all;
}

Texts texts_for_fit(const TokenCorpus& corpus, const Dictionary& dictionary, const Model& model,
                    bool start_token) {
  constexpr Index kLongest = 128;
  const Index trained = dictionary.files().first().context;
  return windows_of(
      corpus, std::min({kLongest, model.architecture.n_ctx, trained > 1 ? trained : kLongest}),
      start_token ? model.vocabulary.start_token : std::nullopt);
}

LayerFit measure_fit(const Model& model, const Dictionary& dictionary, Index layer,
                     const Texts& texts, const Task& task) {
  const FeatureLayer own = dictionary.on(model, layer);
  FitSums sums;
  std::array<std::vector<float>, 3> losses;
  const auto run = [&](const RowPlan& plan, std::vector<float>& into) {
    RowResult result = forward(model, plan, {.stop = task.stop, .yield = task.yield});
    std::ranges::remove_copy_if(result.token_losses, std::back_inserter(into),
                                [](float loss) { return std::isnan(loss); });
    return result;
  };
  for (Index i = 0; i < std::ssize(texts); ++i) {
    task.report({"Measuring the dictionary's fit", i, std::ssize(texts)});
    const RowResult clean =
        run({.ids = texts[i], .keep = {{own.input.site()}, {own.output.site()}}, .losses = true},
            losses[0]);
    const FeatureLayer::Reading reading =
        own.read(clean.sites.at(own.input.site()), clean.sites.at(own.output.site()));
    sums.add(reading);
    const auto changed = [&](const Matrix& by) {
      return RowPlan{.ids = texts[i], .edits = {edit_adding(own, by)}, .losses = true};
    };
    run(changed(reading.reconstruction - reading.target), losses[1]);
    run(changed(reading.target.rows_times(std::vector<float>(texts[i].size(), -1))), losses[2]);
  }
  return {layer,
          sums.tokens(),
          sums.l0(),
          sums.variance_explained(),
          sums.active_features(),
          mean_loss(losses[0]),
          mean_loss(losses[1]),
          mean_loss(losses[2])};
}

}  // namespace residua
