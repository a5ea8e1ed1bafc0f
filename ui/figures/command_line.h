#pragma once

#include <string>

#include "ui/charts/color_scale.h"
#include "ui/figures/labelled_run.h"

namespace residua::ui {

/// For a shell, unless it needs none.
std::string quoted_word(const std::string& word);
/// The words of a `CommandLine`'s text, less the program's name. Nothing is expanded or run.
std::vector<std::string> words_of(const QString& command);

/// Builds the shell command that redraws a figure.
class CommandLine {
 public:
  CommandLine(const char* command, const OpenRequest& source, const Provenance& provenance);
  /// With the run's text.
  CommandLine(const char* command, const LabelledRun& run);

  CommandLine& argument(const std::string& value);
  CommandLine& flag(const char* name, bool on = true);
  CommandLine& option(const char* name, const std::string& value);
  CommandLine& interventions(const LabelledRun& run);
  CommandLine& patterns(const PatternOptions& options, ColorScale::Curve curve);

  QString text() const { return qt(text_); }

 private:
  std::string text_;
};

}  // namespace residua::ui
