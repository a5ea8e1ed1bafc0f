#pragma once

#include "engine/study/plan.h"
#include "engine/units/index/index.h"

namespace residua::study {

/// Turns an index's snippets into what a rater may see: characters, and a few shades.
class Shader {
 public:
  /// Both must outlive it.
  Shader(const NeuronIndex& index, const Plan& plan) : index_(index), plan_(plan) {}

  /// Shaded by its share of `max`, and never below zero; or only at its mark, if the plan says so.
  Passage shaded(const Snippet& snippet, float max, bool expandable) const;
  /// With nothing but its mark.
  Passage plain(const Snippet& snippet) const;

 private:
  Passage passage_of(const Snippet& snippet, const std::vector<int>& shades, bool expandable) const;

  const NeuronIndex& index_;
  const Plan& plan_;
};

}  // namespace residua::study
