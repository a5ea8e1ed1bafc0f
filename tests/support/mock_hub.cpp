#include "tests/support/mock_hub.h"

#include <QCryptographicHash>
#include <QTcpServer>
#include <QTcpSocket>
#include <future>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace residua::test {
namespace {

std::string reply(int status, const std::string& headers = "", const std::string& body = "") {
  return fmt::format("HTTP/1.1 {} X\r\nConnection: close\r\nContent-Length: {}\r\n{}\r\n{}", status,
                     body.size(), headers, body);
}

std::string hex_digest(const std::string& bytes, QCryptographicHash::Algorithm algorithm) {
  return QCryptographicHash::hash(QByteArray::fromStdString(bytes), algorithm)
      .toHex()
      .toStdString();
}

}  // namespace

MockHub::MockHub(Behaviour behaviour) : behaviour_(std::move(behaviour)) {
  std::promise<void> promise;
  const std::future<void> listening = promise.get_future();
  thread_ = std::jthread([this, promise = std::move(promise)](const std::stop_token& stop) mutable {
    QTcpServer hub;
    QTcpServer storage;
    hub.listen(QHostAddress::LocalHost);
    storage.listen(QHostAddress::LocalHost);
    endpoint_ = fmt::format("http://127.0.0.1:{}", hub.serverPort());
    storage_ = fmt::format("http://127.0.0.1:{}", storage.serverPort());
    promise.set_value();
    while (!stop.stop_requested()) {
      serve(hub);
      serve(storage);
    }
  });
  listening.wait();
  qputenv("HF_ENDPOINT", endpoint_.c_str());
  qputenv("no_proxy", "127.0.0.1");
  qunsetenv("HF_HUB_OFFLINE");
}

MockHub::~MockHub() { qputenv("HF_HUB_OFFLINE", "1"); }

int MockHub::requests(std::initializer_list<const char*> words) const {
  const std::lock_guard lock(mutex_);
  return static_cast<int>(std::ranges::count_if(requests_, [&](const std::string& request) {
    return std::ranges::all_of(
        words, [&](const char* word) { return request.find(word) != request.npos; });
  }));
}

void MockHub::serve(QTcpServer& server) {
  if (!server.hasPendingConnections() && !server.waitForNewConnection(2)) return;
  const std::unique_ptr<QTcpSocket> socket(server.nextPendingConnection());
  std::string request;
  while (!request.ends_with("\r\n\r\n") && socket->waitForReadyRead(5000))
    request += socket->readAll().toStdString();
  {
    const std::lock_guard lock(mutex_);
    requests_.push_back(request);
  }
  std::string answer = reply_to(request);
  if (request.starts_with("HEAD")) answer.resize(answer.find("\r\n\r\n") + 4);
  if (request.starts_with("HEAD") && behaviour_.hides_lengths)
    answer.replace(answer.find("Content-Length"), 1, "X-");
  socket->write(answer.data(), std::ssize(answer));
  while (socket->bytesToWrite() > 0 && socket->waitForBytesWritten(5000)) continue;
}

std::string MockHub::reply_to(const std::string& request) {
  if (behaviour_.busy_replies-- > 0) return reply(503, "Retry-After: 0\r\n");
  const QString path = QString::fromStdString(request).section(' ', 1, 1);
  // A file's name may have folders, and follows the revision.
  const std::string name =
      (path.startsWith("/storage/") ? path.section('/', 2)
       : path.contains("/resolve/") ? path.section("/resolve/", 1).section('/', 1)
                                    : path.section('/', -1))
          .toStdString();
  if (path.startsWith("/storage/")) return file_reply(request, name, true);
  if (behaviour_.rejects_tokens && request.find("Bearer") != request.npos)
    return reply(401, "X-Error-Message: The token has expired\r\n");
  if (behaviour_.is_mirror && path.contains("/resolve/") && !path.startsWith("/origin/"))
    return reply(308, "Location: " + storage_ + "/origin" + path.toStdString() + "\r\n");
  if (!path.contains(behaviour_.repo.c_str())) return reply(401, "X-Error-Code: RepoNotFound\r\n");
  if (!behaviour_.token.empty() &&
      request.find("Bearer " + behaviour_.token + "\r") == request.npos) {
    return reply(403, "X-Error-Code: GatedRepo\r\n");
  }
  if (name == "refs") {
    return reply(200, "",
                 fmt::format(R"({{"branches":[{{"name":"{}"}}]}})",
                             fmt::join(behaviour_.branches, R"("},{"name":")")));
  }
  const auto is_named = [&](const std::string& branch) {
    return path.contains(("/" + branch).c_str());
  };
  if (std::ranges::none_of(behaviour_.branches, is_named) && !path.contains(kCommit))
    return reply(404, "X-Error-Code: RevisionNotFound\r\n");
  if (!path.startsWith("/api/")) return file_reply(request, name, false);
  std::string list;
  for (const auto& file : behaviour_.files)
    list += fmt::format(R"({}{{"path":"{}","size":{}}})", list.empty() ? "" : ",", file.first,
                        file.second.size());
  return reply(200, "", "[" + list + "]");
}

std::string MockHub::file_reply(const std::string& request, const std::string& name,
                                bool from_storage) {
  if (!behaviour_.files.contains(name)) return reply(404, "X-Error-Code: EntryNotFound\r\n");
  std::string bytes = behaviour_.files.at(name);
  const std::string commit = fmt::format("X-Repo-Commit: {}\r\n", kCommit);
  if (name.ends_with(".json")) {
    const std::string blob = fmt::format("blob {}", bytes.size()) + '\0' + bytes;
    return reply(200, commit + "ETag: \"" + hex_digest(blob, QCryptographicHash::Sha1) + "\"\r\n",
                 bytes);
  }
  if (!from_storage) {
    return reply(
        302,
        commit + fmt::format(
                     "Location: {}/storage/{}\r\nX-Linked-Size: {}\r\nX-Linked-Etag: \"{}\"\r\n",
                     storage_, name, bytes.size(), hex_digest(bytes, QCryptographicHash::Sha256)));
  }
  if (behaviour_.corrupts) bytes.back() ^= 1;
  if (const auto range = request.find("Range: bytes=");
      range != request.npos && !behaviour_.ignores_ranges) {
    return reply(206, "", bytes.substr(std::stoul(request.substr(range + 13))));
  }
  const std::string whole = reply(200, "", bytes);
  const std::size_t sent = std::exchange(behaviour_.break_at, 0);
  return sent > 0 ? whole.substr(0, whole.size() - bytes.size() + sent) : whole;
}

}  // namespace residua::test
