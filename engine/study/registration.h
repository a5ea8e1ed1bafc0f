#pragma once

#include "engine/study/study.h"

namespace residua::study {

struct PlanSection {
  std::string title;
  std::vector<std::string> paragraphs;
};

/// The frozen plan as a document to pre-register, with the hashes that commit to it. It says how
/// many answers the study held when it was written, and it unblinds no item.
std::vector<PlanSection> registration_of(const Study& study);
std::string plain_text_of(const std::vector<PlanSection>& sections);
/// The study's status, its hashes, and the sections.
Json registration_json(const Study& study);

}  // namespace residua::study
