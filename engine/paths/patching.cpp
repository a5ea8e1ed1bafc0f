#include "engine/paths/patching.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "engine/core/strings.h"
#include "engine/paths/pair_sweep.h"

namespace residua {
namespace {

void check_pair(const Model& model, const PatchRequest& request, const PromptPair& pair) {
  const auto refuse = [&](const std::string& cause, const char* remedy) {
    throw pair.origin.empty() ? Error(cause, remedy) : Error(pair.origin, cause, remedy);
  };
  require_equal_length(model.vocabulary, pair.clean, pair.corrupt, "clean", "corrupt", pair.origin);
  if (pair.clean.ids == pair.corrupt.ids)
    refuse("The clean and corrupt prompts are the same, so their metrics are equal",
           "Change the tokens that the answer depends on");
  if (request.metric != PatchMetric::Loss && !pair.answer)
    refuse("This metric needs an answer", "Give one, or use the loss");
  if (request.metric == PatchMetric::LogitDifference && !pair.versus)
    refuse("A logit difference needs a token to set the answer against",
           "Give one, or use the log-probability");
  if (!pair.answer && pair.clean.ids.back() != pair.corrupt.ids.back())
    refuse("The prompts differ in their last token, so there is no loss to compare",
           "Give an answer, or end them alike");
  const Index outputs = model.architecture.d_vocab_out;
  if (std::max(pair.answer.value_or(0), pair.versus.value_or(0)) >= outputs ||
      (request.metric == PatchMetric::Loss && std::ranges::max(pair.clean.ids) >= outputs))
    refuse("The model cannot predict one of these tokens",
           "Use the logit difference of tokens that it can");
  const std::size_t length = request.pairs.front().clean.ids.size();
  if (is_by_position(request.site) && pair.clean.ids.size() != length) {
    refuse(fmt::format("This pair has {}, and the first has {}",
                       counted(std::ssize(pair.clean.ids), "token"), length),
           "A sweep by position needs pairs of one length; a sweep over heads does not");
  }
}

bool too_close(double clean, double corrupt) {
  return !(std::abs(clean - corrupt) > 1e-4 * std::max(1.0, std::abs(clean)));
}

// Sums over pairs. Each cell has its own, so that a sweep that is under way can be shown.
struct Sums {
  double clean = 0;
  double corrupt = 0;
  std::vector<double> gains;  // patched less corrupt
  std::vector<double> gaps;   // clean less corrupt

  void write(Patching& out, Index pairs) const {
    out.clean = static_cast<float>(clean / static_cast<double>(pairs));
    out.corrupt = static_cast<float>(corrupt / static_cast<double>(pairs));
    for (std::size_t cell = 0; cell < gains.size(); ++cell)
      out.effects[cell] = gaps[cell] == 0    ? NAN
                          : gains[cell] == 0 ? 0
                                             : static_cast<float>(gains[cell] / gaps[cell]);
  }
};

}  // namespace

bool is_by_position(PatchSite site) {
  using enum PatchSite;
  return site == Resid || site == AttnOut || site == MlpOut || site == HeadByPosition;
}

std::vector<Component> parse_receivers(const std::string& text, const Architecture& a) {
  const std::string list = replace_all(ascii_lower(text), " ", ",");
  std::vector<Component> receivers;
  if (trimmed(ascii_lower(text)) == "logits") return receivers;
  for (std::size_t at = 0; at < list.size();) {
    const std::string name = list.substr(at, list.find(',', at) - at);
    at += name.size() + 1;
    if (name.empty()) continue;
    if (!name.ends_with(".q") && !name.ends_with(".k") && !name.ends_with(".v"))
      throw Error("'" + excerpt(name) + "' is not a receiver",
                  "Name heads' inputs, as in 9.9.q,9.6.q, or else logits");
    const Component receiver = Component::parse(name, false, a);
    if (receiver.layer == 0)
      throw Error("No head comes before " + name, "Choose a receiver after the first layer");
    if (std::ranges::count(receivers, receiver) == 0) receivers.push_back(receiver);
  }
  return receivers;
}

Patching patch(const std::shared_ptr<const Model>& model, const PatchRequest& request,
               const Task& task, const std::function<void(const Patching&)>& on_partial) {
  const Architecture& a = model->architecture;
  expect(!request.pairs.empty(), "there is a pair to patch");
  if (a.n_layers == 0) throw Error("This model has no layers to patch", "");
  if (request.site == PatchSite::MlpOut && a.mlp == MlpKind::None)
    throw Error("This model has no MLPs", "Patch attention's output instead");
  for (const PromptPair& pair : request.pairs) check_pair(*model, request, pair);

  Patching out{
      .rows = a.n_layers * (request.site == PatchSite::HeadByPosition ? a.n_heads : 1),
      .cols = is_by_position(request.site) ? std::ssize(request.pairs[0].clean.ids) : a.n_heads};
  const Index cells = out.rows * out.cols;
  const Index pairs = std::ssize(request.pairs);
  out.effects.resize(cells);
  Sums sums{.gains = std::vector<double>(cells), .gaps = std::vector<double>(cells)};
  const Task quiet{.stop = task.stop, .yield = task.yield};
  for (const PromptPair& pair : request.pairs) {
    const PairSweep sweep(model, request, pair, quiet);
    sums.clean += sweep.clean();
    sums.corrupt += sweep.corrupt();
    const auto count = static_cast<double>(pairs);
    if (out.pairs_done + 1 == pairs && too_close(sums.clean / count, sums.corrupt / count)) {
      throw Error(fmt::format("The clean and corrupt metrics are equal ({:.4f}), so no effect can "
                              "be measured between them",
                              sums.clean / count),
                  "Choose prompts and answers that the model tells apart");
    }
    sums.write(out, out.pairs_done + 1);
    if (on_partial && out.pairs_done == 0) on_partial(out);
    for (Index first = 0; first < cells;) {
      task.report({"Patching", out.pairs_done * cells + first, pairs * cells});
      for (const float patched : sweep.run(first, cells, quiet)) {
        sums.gains[first] += patched - sweep.corrupt();
        sums.gaps[first++] += sweep.clean() - sweep.corrupt();
      }
      sums.write(out, out.pairs_done + 1);
      if (on_partial) on_partial(out);
    }
    ++out.pairs_done;
  }
  return out;
}

}  // namespace residua
