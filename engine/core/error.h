#pragma once

#include <exception>
#include <stdexcept>
#include <string>

namespace residua {

/// Bad input of any kind: what it concerns (often a file), the cause, and the next step.
class Error : public std::runtime_error {
 public:
  Error(const std::string& cause, const std::string& remedy);
  Error(const std::string& subject, const std::string& cause, const std::string& remedy);

  /// The subject and the cause, as one sentence.
  const std::string& problem() const { return problem_; }
  const std::string& remedy() const { return remedy_; }

  /// Lines to show beneath the message in a fixed-width font. They must be printable.
  const std::string& detail() const { return detail_; }
  Error with_detail(std::string lines) const;

 private:
  std::string detail_;
  std::string problem_;
  std::string remedy_;
};

/// The host or the GPU has no room. A caller that knows what asked for it can advise better.
class OutOfMemory : public Error {
 public:
  using Error::Error;
};

/// Thrown by `Task::check` once a stop has been requested.
class Cancelled : public std::exception {
 public:
  const char* what() const noexcept override { return "Cancelled."; }
};

/// Guards the engine's own contracts; a failure is a fault in the caller, not in the user's input.
void expect(bool holds, const char* contract);

/// The exception being handled, as something that can be shown to the user.
Error current_error();

}  // namespace residua
