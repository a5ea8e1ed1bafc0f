#pragma once

#include "engine/study/study.h"

// The design in sentences, which the pre-registration and the methods paragraph share. All can be
// shown while the study is blind. Each is empty where it does not apply.

namespace residua::study {

/// "neuron", or "unit" if some arm other than a control is of another space.
const char* noun_of(const Plan& plan);
/// A model's name without its folders.
std::string short_name(const std::string& model);
/// "a, b and c"
std::string in_a_list(std::vector<std::string> parts);
/// On one line, in quotation marks, and with a full stop if it has no other.
std::string quoted_sentence(const std::string& text);
/// With the empty ones left out.
std::string paragraph_of(std::vector<std::string> sentences);

std::string arms_in_words(const Study& study);
std::string corpus_in_words(const Study& study);
std::string sampling_in_words(const Study& study);
std::string task_in_words(const Plan& plan);
std::string assignment_in_words(const Plan& plan);
std::string checks_in_words(const Plan& plan);
std::string analysis_in_words(const Plan& plan);

}  // namespace residua::study
