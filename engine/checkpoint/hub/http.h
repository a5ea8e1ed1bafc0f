#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "engine/checkpoint/hub/hub_settings.h"
#include "engine/core/task.h"

namespace residua::hub {

struct Response {
  long status = 0;
  std::map<std::string, std::string> headers;  ///< Names in lower case.
  std::string redirect;                        ///< Absolute; empty if there is none.
  /// Why the transfer failed, whatever the status; empty if it did not.
  std::string failure;
  bool interrupted = false;  ///< The failure came part-way, and trying again may help.
  bool timed_out = false;    ///< The request went out, and its reply took too long.

  std::string header(const std::string& name) const;
  bool ok() const { return failure.empty() && status / 100 == 2; }
};

struct Request {
  std::string url;
  Index from_byte = 0;
  /// Receives the body of a successful response. Without it the request is a HEAD.
  std::function<void(const Response&, std::string_view)> on_body;
  std::string json;           ///< If there is any, the request is a POST of it.
  bool reads_errors = false;  ///< `on_body` also receives the body of a response that failed.
  long timeout_seconds = 0;   ///< For all of it. With none, only a transfer that stalls is ended.
  bool bypasses_proxy = false;
};

/// One connection's worth of HTTP. It follows no redirects, and sends the token to the endpoint's
/// own host alone. libcurl reads the proxy variables itself.
class Http {
 public:
  Http(HubSettings settings, Task task);

  Response send(const Request& request);
  /// Stops sending the token. Returns whether there was one.
  bool forget_token() { return !std::exchange(settings_.token, {}).empty(); }
  bool is_on_hub(const std::string& url) const;

 private:
  HubSettings settings_;
  Task task_;
  std::unique_ptr<void, void (*)(void*)> handle_;
};

/// Percent-encodes all but unreserved characters and those in `keep`.
std::string url_escape(std::string_view text, std::string_view keep = {});

}  // namespace residua::hub
