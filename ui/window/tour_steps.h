#pragma once

#include <array>

namespace residua::ui {

struct TourStep {
  /// What the step's own button does.
  enum class Offer { Nothing, Export, Rate };

  const char* title;
  const char* text;
  /// Of the figure to show. A % stands for the prompt. With none, the Study page is shown.
  const char* command;
  Offer offer = Offer::Nothing;
};

inline constexpr auto kTourSteps = std::to_array<TourStep>({
    {"Explore heads: this one completes a list that it has seen once",
     "The prompt says some words twice. On the second pass, head L1H3 attends to whatever came "
     "next the "
     "first time, which draws the diagonal stripe. That is an induction head. Edit the prompt, and "
     "the pattern follows.",
     "residua attention tiny-attn-2l --head 1.3 --value-weighted --text %"},
    {"Head scores find such heads in any model",
     "Each head is scored on random tokens shown twice. The induction heads are all in the second "
     "layer, and "
     "the loss falls on the second copy. Clicking a head on any map selects it on every page.",
     "residua heads tiny-attn-2l --score induction"},
    {"Direct logit attribution says which heads make a prediction",
     "The model predicts “ time”, and its logit is split into a part for each head. The induction "
     "heads give most of "
     "it. The shaded text shows which token the selected head took its part from.",
     "residua attribute tiny-attn-2l --head 1.3 --text %"},
    {"Activation patching finds the heads that matter indirectly",
     "Each cell puts one head's output from a clean prompt into a corrupted one. L0H0 had almost "
     "no direct "
     "attribution, yet it restores most of the result, because the induction heads depend on it.",
     "residua patch tiny-attn-2l --task induction --site head"},
    {"Composition shows that dependence in the weights",
     "L0H0 attends to the previous token, and L1H3's keys read its output. Press “Cut this edge”, "
     "below, and the "
     "loss rises. The question mark on any figure opens its definition.",
     "residua edge tiny-attn-2l --from 0.0 --to 1.3.k --text %"},
    {"Export a figure",
     "Every figure has an Export menu, which writes SVG, PDF, PNG or CSV at a journal's column "
     "width. An SVG or PNG "
     "remembers its view, so you can open it here again. Try it on these eigenvalues, which "
     "show that L1H3 copies.",
     "residua eigen tiny-attn-2l --circuit full-ov --head 1.3", TourStep::Offer::Export},
    {"Rate neurons: can you state a rule for this one?",
     "Residua is scanning some text on this computer for each neuron's strongest examples. Click "
     "through a few "
     "neurons. You know that this is a SoLU model, though, so your impression is not evidence.",
     "residua neuron-weights tiny-solu 0.7"},
    {"A blinded study hides which model each neuron is from",
     "It shuffles neurons from several models, collects each rater's answers, and then gives the "
     "figures and the "
     "statistics. You can rate a small one now, or finish the tour, which puts everything back as "
     "it was.",
     "", TourStep::Offer::Rate},
});

}  // namespace residua::ui
