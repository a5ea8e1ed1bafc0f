#include "engine/checkpoint/hub/hub_settings.h"

#include "engine/core/strings.h"
#include "engine/core/system.h"
#include "engine/core/text_decoder.h"

namespace residua::hub {
namespace {

fs::path path_setting(std::initializer_list<const char*> names, const fs::path& fallback) {
  const auto value = environment(names);
  return value ? expand_path(*value) : fallback;
}

bool is_on(const char* name) {
  const std::string value = ascii_lower(environment({name}).value_or(""));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

}  // namespace

HubSettings HubSettings::with_certificates() {
  HubSettings settings;
  const fs::path authorities =
      path_setting({"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"}, "");
  settings.ca_folder = environment({"SSL_CERT_DIR"}).value_or("");
  (is_folder(authorities) ? settings.ca_folder : settings.ca_file) = authorities;
  return settings;
}

HubSettings HubSettings::from_environment() {
  HubSettings settings = with_certificates();
  const fs::path home = path_setting({"HF_HOME"}, user_cache_folder() / "huggingface");
  settings.cache = path_setting({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}, home / "hub");
  settings.endpoint = environment({"HF_ENDPOINT"}).value_or("https://huggingface.co");
  while (settings.endpoint.ends_with('/')) settings.endpoint.pop_back();
  settings.offline = is_on("HF_HUB_OFFLINE") || is_on("TRANSFORMERS_OFFLINE");

  auto token = environment({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"});
  const fs::path token_file = path_setting({"HF_TOKEN_PATH"}, home / "token");
  try {
    if (!token) token = read_text_file(token_file, 1 << 16);
  } catch (const Error&) {
    // In a shared HF_HOME the token is someone else's, and unreadable. Public models need none.
    token = "";
  }
  if (!is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")) settings.token = trimmed(*token);
  return settings;
}

}  // namespace residua::hub
