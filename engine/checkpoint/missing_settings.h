#pragma once

#include <string>
#include <vector>

#include "engine/core/error.h"

namespace residua {

/// A setting that changes a model's results, and that its tensors do not show.
struct Question {
  std::string key;
  std::string meaning;
  /// As JSON. Empty if the answer is a number.
  std::vector<std::string> choices;
  /// The value that the family's library takes when a config leaves the key out, as JSON. If there
  /// is one, the question is asked only of a model that has no config at all.
  std::string usual;
};

/// The model can be opened once these are answered, in `OpenRequest::config`.
class MissingSettings : public Error {
 public:
  MissingSettings(const std::string& source, std::string settled, std::vector<Question> questions);

  /// What the shapes did show, in words.
  const std::string& settled() const { return settled_; }
  const std::vector<Question>& questions() const { return questions_; }

 private:
  std::string settled_;
  std::vector<Question> questions_;
};

}  // namespace residua
