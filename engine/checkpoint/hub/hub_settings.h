#pragma once

#include <string>

#include "engine/core/files.h"

namespace residua::hub {

/// Read from the environment, with the names and the precedence of `huggingface_hub`.
struct HubSettings {
  fs::path cache;
  std::string endpoint;
  std::string token;
  bool offline = false;
  std::string ca_file;
  std::string ca_folder;

  static HubSettings from_environment();
  /// Only the certificate authorities, for a server that is not the hub.
  static HubSettings with_certificates();
};

}  // namespace residua::hub
