#include "engine/checkpoint/hub/hub_client.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include <fcntl.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "engine/core/digest.h"
#include "engine/core/json.h"
#include "engine/core/strings.h"

namespace residua::hub {
namespace {

constexpr int kRetries = 5;
constexpr int kMaxRedirects = 10;
constexpr int kMaxPages = 100;
constexpr Index kLongestWait = 300;

bool worth_retrying(const Response& response) {
  const long status = response.status;
  return response.interrupted || status == 408 || status == 429 || status == 500 ||
         (status >= 502 && status <= 504);
}

Index seconds_to_wait(const Response& response, int attempt) {
  const std::string limit = response.header("ratelimit");
  if (const auto at = limit.find("t="); response.status == 429 && at != limit.npos) {
    const std::string reset = limit.substr(at + 2, limit.find(';', at) - at - 2);
    if (const auto seconds = parse_index(reset)) return std::min(*seconds, kLongestWait) + 1;
  }
  return std::min(parse_index(response.header("retry-after")).value_or(std::min(1 << attempt, 8)),
                  kLongestWait);
}

bool matches_checksum(const RemoteFile& file, const fs::path& path, const Task& task) {
  const bool git_blob = is_hex(file.etag, 40);
  // A mirror may give tags that are not checksums; then the size is all there is to check.
  if (!git_blob && !is_hex(file.etag, 64)) return true;
  Digest digest(git_blob ? Digest::Kind::Sha1 : Digest::Kind::Sha256);
  File input(path, O_RDONLY);
  const Index size = input.stamp().size;
  if (git_blob) digest.add(fmt::format("blob {}", size) + '\0');
  std::string block(1 << 20, '\0');
  Index done = 0;
  while (const Index count = input.read(block.data(), std::ssize(block))) {
    digest.add(std::string_view(block).substr(0, count));
    task.report({"Checking " + file.name, done += count, size});
  }
  return digest.finish() == file.etag;
}

}  // namespace

HubClient::HubClient(const HubSettings& settings, RepoId repo, const Task& task)
    : settings_(settings), repo_(std::move(repo)), task_(task), http_(settings, task) {}

std::string HubClient::revision() const {
  return commit_.empty() ? url_escape(repo_.revision) : commit_;
}

std::optional<RemoteFile> HubClient::find(const std::string& name) {
  task_.report({"Looking up " + repo_.text()});
  const std::string url = fmt::format("{}/{}/resolve/{}/{}", settings_.endpoint, repo_.name,
                                      revision(), url_escape(name, "/"));
  const Response reply = send({url});
  const std::string code = reply.header("x-error-code");
  if (reply.status == 404 && (code.empty() || code == "EntryNotFound")) return std::nullopt;
  if (!reply.ok() && reply.redirect.empty()) throw failure(reply);

  const auto either = [&](const char* first, const char* second) {
    return reply.header(reply.headers.contains(first) ? first : second);
  };
  const std::string etag =
      replace_all(replace_all(either("x-linked-etag", "etag"), "W/", ""), "\"", "");
  const auto size =
      parse_index(either("x-linked-size", reply.redirect.empty() ? "content-length" : ""));
  const std::string commit = reply.header("x-repo-commit");
  if (etag.empty() || etag.front() == '.' || url_escape(etag) != etag || !is_hex(commit, 40)) {
    throw Error(settings_.endpoint,
                fmt::format("its reply for '{}' has no checksum or commit", name),
                "Check HF_ENDPOINT, and whether a proxy or a login page is answering instead");
  }
  if (commit_.empty()) commit_ = commit;
  // The hub's own address is kept, because the one that it redirects to expires.
  return RemoteFile{name, url, etag, size};
}

Response HubClient::get(const std::string& url, std::string& body) {
  const auto append = [&](const Response&, std::string_view bytes) {
    if (std::ssize(body) > kMaxJsonBytes) throw Error(url, "the list is too long", "");
    body += bytes;
  };
  Response reply = send({url, 0, append}, [&](Request&) { body.clear(); });
  if (!reply.ok()) throw failure(reply);
  return reply;
}

std::vector<std::string> HubClient::branches() {
  const std::string url = fmt::format("{}/api/models/{}/refs", settings_.endpoint, repo_.name);
  std::string body;
  get(url, body);
  const Json refs = parse_json(body, url);
  std::vector<std::string> names;
  for (const Json& branch :
       refs.is_object() ? refs.value("branches", Json::array()) : Json::array()) {
    if (branch.is_object() && branch.value("name", Json()).is_string())
      names.push_back(branch["name"]);
  }
  return names;
}

std::vector<std::string> HubClient::list() {
  std::vector<std::string> names;
  for (const auto& [name, size] : sizes()) names.push_back(name);
  return names;
}

std::map<std::string, Index> HubClient::sizes() {
  std::map<std::string, Index> files;
  std::string url =
      fmt::format("{}/api/models/{}/tree/{}", settings_.endpoint, repo_.name, revision());
  for (int page = 0; page < kMaxPages && !url.empty(); ++page) {
    std::string body;
    const Response reply = get(url, body);
    for (const Json& entry : parse_json(body, url)) {
      const Json path = entry.is_object() ? entry.value("path", Json()) : Json();
      if (!path.is_string() || !stays_inside(path.get<std::string>())) continue;
      const Json size = entry.value("size", Json());
      files[path] = size.is_number_unsigned() && size < Index{1} << 50 ? size.get<Index>() : 0;
    }
    const std::string link = reply.header("link");
    url = link.starts_with('<') && link.find("rel=\"next\"") != link.npos
              ? link.substr(1, link.find('>') - 1)
              : "";
  }
  return files;
}

void HubClient::download(const RemoteFile& file, const fs::path& partial) {
  File output(partial, O_WRONLY | O_CREAT | O_APPEND);
  const Index size = file.size.value_or(INT64_MAX);
  if (output.stamp().size > file.size.value_or(0)) output.truncate();
  Index done = output.stamp().size;
  const std::string stage =
      "Downloading " + file.name + (file.size ? " (" + byte_size(size) + ")" : "");
  bool beginning = true;
  const auto append = [&](const Response& reply, std::string_view bytes) {
    // A server that ignores the range sends everything again.
    if (std::exchange(beginning, false) && reply.status != 206) {
      output.truncate();
      done = 0;
    }
    if (done + std::ssize(bytes) > size) {
      output.truncate();
      throw Error(repo_.text(), fmt::format("'{}' is longer than the hub said", file.name),
                  "Try again");
    }
    output.write(bytes);
    task_.report({stage, done += std::ssize(bytes), file.size.value_or(0)});
  };
  if (done < size) {
    const Response reply = send({file.url, 0, append}, [&](Request& request) {
      request.from_byte = done;
      beginning = true;
    });
    if (!reply.ok()) throw failure(reply);
  }
  const bool is_whole = done == file.size.value_or(done);
  if (is_whole && matches_checksum(file, partial, task_)) return;
  if (is_whole) fs::remove(partial);
  throw Error(repo_.text(),
              fmt::format("the download of '{}' {}", file.name,
                          is_whole ? "fails its checksum" : "ended early"),
              "Try again; if it happens again, check your proxy or mirror");
}

Response HubClient::send(Request request, const std::function<void(Request&)>& prepare) {
  const std::string first_url = request.url;
  for (int attempt = 0, redirects = 0;;) {
    const Index before = request.from_byte;
    if (prepare) prepare(request);
    // Only failures in a row count, so a long download survives any number of breaks.
    if (request.from_byte > before) attempt = 0;
    Response reply = http_.send(request);
    if (!reply.redirect.empty()) {
      // A HEAD stops where the hub hands over to its storage: that reply has the file's details.
      // A mirror's redirect to the hub itself has none, and is followed.
      const bool handover =
          reply.headers.contains("x-linked-etag") ||
          (!http_.is_on_hub(reply.redirect) && reply.headers.contains("x-repo-commit") &&
           reply.headers.contains("etag"));
      if (handover && !request.on_body) return reply;
      if (++redirects > kMaxRedirects) return {.failure = "too many redirects"};
      request.url = reply.redirect;
    } else if (reply.status == 401 && http_.forget_token()) {
      // An expired login must not shut out public models.
      token_refusal_ = reply.header("x-error-message");
    } else if (worth_retrying(reply) && attempt < kRetries) {
      const Index seconds = seconds_to_wait(reply, attempt++);
      task_.report({fmt::format("The hub did not answer in full; trying again in {} s", seconds)});
      pause_for(static_cast<double>(seconds), task_);
      request.url = first_url;
      redirects = 0;
    } else {
      return reply;
    }
  }
}

Error HubClient::failure(const Response& response) const {
  const std::string name = repo_.text();
  const std::string code = response.header("x-error-code");
  if (!response.failure.empty()) {
    return {name,
            fmt::format("the download from {} failed: {}", settings_.endpoint, response.failure),
            "Check your connection, proxy (HTTPS_PROXY) and certificates (SSL_CERT_FILE), and try "
            "again; a download resumes where it stopped"};
  }
  if (code == "RevisionNotFound") {
    return {name, "the model has no revision '" + repo_.revision + "'",
            "Check the text after the @"};
  }
  const bool is_denied = response.status == 401 || response.status == 403 || response.status == 404;
  const auto quoted = [](const std::string& said) {
    return said.empty() ? "" : ": " + excerpt(said);
  };
  const std::string said = quoted(response.header("x-error-message"));
  if (token_refusal_ && is_denied) {
    return {name,
            fmt::format("there is no such file or folder, the hub rejected your token (HTTP "
                        "401{}), and without a token it {}",
                        quoted(*token_refusal_),
                        code == "GatedRepo" ? "says that the model is gated" : "has no such model"),
            "Check the name; for a private or gated model, log in again or set HF_TOKEN to a valid "
            "token"};
  }
  if (code == "GatedRepo") {
    return {name, "the model is gated",
            "Accept its terms on its hub page, and set HF_TOKEN to your token"};
  }
  if (is_denied) {
    return {name,
            fmt::format("there is no such file or folder, and the hub has no such model or refuses "
                        "access to it (HTTP {}{})",
                        response.status, said),
            "Check the name; for a private model, set HF_TOKEN"};
  }
  return {name, fmt::format("the hub answered with HTTP {}{}", response.status, said),
          "Try again later"};
}

void pause_for(double seconds, const Task& task) {
  using Clock = std::chrono::steady_clock;
  const auto end = Clock::now() + std::chrono::duration<double>(seconds);
  while (Clock::now() < end) {
    task.check();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

}  // namespace residua::hub
