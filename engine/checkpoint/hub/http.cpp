#include "engine/checkpoint/hub/http.h"

#include <array>
#include <exception>

#include <curl/curl.h>
#include <fmt/format.h>

#include "engine/core/provenance.h"
#include "engine/core/strings.h"

namespace residua::hub {
namespace {

constexpr long kConnectSeconds = 20;
constexpr long kStallSeconds = 120;

struct Transfer {
  CURL* handle;
  const Request& request;
  const Task& task;
  Response response;
  std::exception_ptr thrown;  // exceptions may not cross libcurl's frames
};

std::size_t on_header(char* data, std::size_t, std::size_t size, void* state) {
  Response& response = static_cast<Transfer*>(state)->response;
  const std::string_view line(data, size);
  // A proxy's own reply comes first.
  if (line.starts_with("HTTP/")) response.headers.clear();
  if (const auto colon = line.find(':'); colon != line.npos) {
    response.headers[ascii_lower(line.substr(0, colon))] = trimmed(line.substr(colon + 1));
  }
  return size;
}

std::size_t on_data(char* data, std::size_t, std::size_t size, void* state) {
  auto& transfer = *static_cast<Transfer*>(state);
  curl_easy_getinfo(transfer.handle, CURLINFO_RESPONSE_CODE, &transfer.response.status);
  try {
    if (transfer.response.ok() || transfer.request.reads_errors)
      transfer.request.on_body(transfer.response, {data, size});
  } catch (...) {
    transfer.thrown = std::current_exception();
    return 0;
  }
  return size;
}

int on_tick(void* state, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return static_cast<Transfer*>(state)->task.stop.stop_requested() ? 1 : 0;
}

std::string origin_of(const std::string& url) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(curl_url(), curl_url_cleanup);
  if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK) return url;
  std::string origin;
  for (const CURLUPart part : {CURLUPART_SCHEME, CURLUPART_HOST, CURLUPART_PORT}) {
    char* text = nullptr;
    if (curl_url_get(parsed.get(), part, &text, CURLU_DEFAULT_PORT) == CURLUE_OK) origin += text;
    origin += ' ';
    curl_free(text);
  }
  return ascii_lower(origin);
}

CURL* new_handle() {
  [[maybe_unused]] static const CURLcode initialised = curl_global_init(CURL_GLOBAL_DEFAULT);
  CURL* handle = curl_easy_init();
  if (handle == nullptr) throw std::bad_alloc();
  return handle;
}

}  // namespace

std::string Response::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

Http::Http(HubSettings settings, Task task)
    : settings_(std::move(settings)),
      task_(std::move(task)),
      handle_(new_handle(), curl_easy_cleanup) {}

bool Http::is_on_hub(const std::string& url) const {
  return origin_of(url) == origin_of(settings_.endpoint);
}

Response Http::send(const Request& request) {
  if (!request.url.starts_with("https://") && !request.url.starts_with("http://")) {
    return {.failure = "'" + excerpt(request.url) + "' is not an HTTP address"};
  }
  CURL* const curl = handle_.get();
  Transfer transfer{curl, request, task_};
  std::array<char, CURL_ERROR_SIZE> detail{};
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(
      curl_slist_append(nullptr, "Accept-Encoding: identity"), curl_slist_free_all);
  if (!settings_.token.empty() && is_on_hub(request.url)) {
    curl_slist_append(headers.get(),
                      ("Authorization: Bearer " + printable(settings_.token)).c_str());
  }
  if (request.from_byte > 0) {
    curl_slist_append(headers.get(), fmt::format("Range: bytes={}-", request.from_byte).c_str());
  }
  curl_easy_reset(curl);
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_NOBODY, request.on_body ? 0L : 1L);
  if (!request.json.empty()) {
    curl_slist_append(headers.get(), "Content-Type: application/json");
    curl_slist_append(headers.get(), "Expect:");
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.json.c_str());
  }
  if (request.bypasses_proxy) curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_USERAGENT, fmt::format("residua/{}", version()).c_str());
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail.data());
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, 512L << 10);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, request.timeout_seconds > 0 ? 0L : kStallSeconds);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT, request.timeout_seconds);
  if (!settings_.ca_file.empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, settings_.ca_file.c_str());
  if (!settings_.ca_folder.empty())
    curl_easy_setopt(curl, CURLOPT_CAPATH, settings_.ca_folder.c_str());
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
  curl_easy_setopt(curl, CURLOPT_HEADERDATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_data);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_tick);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);

  const CURLcode code = curl_easy_perform(curl);
  Response& response = transfer.response;
  char* redirect = nullptr;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &response.status);
  curl_easy_getinfo(curl, CURLINFO_REDIRECT_URL, &redirect);
  if (redirect != nullptr) response.redirect = redirect;
  long sent = 0;
  curl_easy_getinfo(curl, CURLINFO_REQUEST_SIZE, &sent);
  response.timed_out = code == CURLE_OPERATION_TIMEDOUT && sent > 0;
  // The handle outlives the buffers that it was just given.
  curl_easy_reset(curl);
  if (transfer.thrown) std::rethrow_exception(transfer.thrown);
  task_.check();
  if (code != CURLE_OK) {
    response.failure = detail[0] != '\0' ? detail.data() : curl_easy_strerror(code);
    response.interrupted =
        response.status != 0 || code == CURLE_RECV_ERROR || code == CURLE_GOT_NOTHING;
  }
  return response;
}

std::string url_escape(std::string_view text, std::string_view keep) {
  std::string out;
  for (const char c : text) {
    const bool plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
                       c == '-' || c == '.' || c == '_' || keep.find(c) != keep.npos;
    out += plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return out;
}

}  // namespace residua::hub
