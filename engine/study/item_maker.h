#pragma once

#include "engine/study/sample.h"
#include "engine/units/index/index.h"

namespace residua::study {

constexpr Index kSpectrumExamples = 16;

/// How many shaded snippets each item of the plan has.
Index snippets_shown(const Plan& plan);

struct MadeItem {
  enum Verdict { Kept, Dead, TooFewExamples };

  Verdict verdict = Kept;
  Item item;  ///< With no id yet.
  Secret secret;
};

/// One unit as an item of the plan's task. Every item of a task has the same numbers of snippets
/// and examples, whatever its arm.
MadeItem make_item(const NeuronIndex& index, const Plan& plan, const Unit& unit);

}  // namespace residua::study
