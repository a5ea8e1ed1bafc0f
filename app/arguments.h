#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "app/command.h"
#include "app/figure_options.h"
#include "engine/checkpoint/open_request.h"
#include "engine/compute/device.h"

namespace residua::app {

/// The options that every command shares.
struct Arguments {
  const Command* command = nullptr;  ///< Null for the window.
  OpenRequest open;
  DeviceRequest device;
  std::uint64_t seed = 0;
  bool has_seed = false;
  bool raw_weights = false;
  bool no_bos = false;

  std::optional<std::string> text;
  std::optional<std::string> text_file;
  std::optional<std::string> ids;
  Index max_tokens = 0;
  std::vector<std::string> interventions;
  std::string reference;

  bool json = false;
  std::string output;
  FigureOptions figure;

  /// The bytes of whichever of --text, --text-file and --ids was given.
  std::optional<std::string> read_text() const;
};

/// Nothing if help or the version was asked for, and has been printed. Throws `UsageError`.
std::optional<Arguments> parse_arguments(int argc, char** argv,
                                         const std::vector<Command>& commands);

}  // namespace residua::app
