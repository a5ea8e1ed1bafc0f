#include "tests/support/mock_chat.h"

#include <QTcpServer>
#include <QTcpSocket>
#include <future>

#include <fmt/format.h>

#include "engine/core/strings.h"
#include "tests/support/fixtures.h"

namespace residua::test {

bool MockChat::Asked::wants(const std::string& key) const {
  return question().find(fmt::format("\"{}\" is ", key)) != std::string::npos;
}

std::vector<std::string> MockChat::Asked::snippets() const {
  std::vector<std::string> texts;
  for (const std::string& line : split_list(question(), "\n")) {
    if (line.starts_with(fmt::format("{}. \"", texts.size() + 1)))
      texts.push_back(Json::parse(line.substr(line.find('"'))));
  }
  return texts;
}

MockChat::MockChat(Model model, std::vector<std::string> names)
    : model_(std::move(model)), names_(std::move(names)) {
  std::promise<void> promise;
  const std::future<void> listening = promise.get_future();
  thread_ = std::jthread([this, promise = std::move(promise)](const std::stop_token& stop) mutable {
    QTcpServer server;
    server.listen(QHostAddress::LocalHost);
    url_ = fmt::format("http://127.0.0.1:{}", server.serverPort());
    promise.set_value();
    while (!stop.stop_requested()) {
      if (server.hasPendingConnections() || server.waitForNewConnection(5))
        serve(*std::unique_ptr<QTcpSocket>(server.nextPendingConnection()));
    }
  });
  listening.wait();
}

MockChat::Reply MockChat::says(const Json& content) {
  const Json message{{"role", "assistant"},
                     {"content", content.is_string() ? content : Json(content.dump())}};
  return {.body = Json{{"choices", {{{"message", message}, {"finish_reason", "stop"}}}}}.dump()};
}

MockChat::Reply MockChat::fails(int status, const std::string& words, const std::string& headers) {
  return {status, Json{{"error", {{"message", words}}}}.dump(), headers};
}

std::vector<MockChat::Asked> MockChat::asked() const {
  const std::lock_guard lock(mutex_);
  return asked_;
}

Index MockChat::requests() const {
  const std::lock_guard lock(mutex_);
  return requests_;
}

void MockChat::serve(QTcpSocket& socket) {
  QByteArray request;
  while (!request.contains("\r\n\r\n") && socket.waitForReadyRead(5000))
    request += socket.readAll();
  const QString head = request.left(request.indexOf("\r\n\r\n") + 4);
  const Index length = head.section("Content-Length: ", 1).section('\r', 0, 0).toLongLong();
  while (request.size() < head.size() + length && socket.waitForReadyRead(5000))
    request += socket.readAll();

  std::unique_lock lock(mutex_);
  ++requests_;
  Reply reply = fails(404, "No such path");
  if (head.startsWith("GET /v1/models ") && !names_.empty()) {
    Json models = Json::array();
    for (const std::string& name : names_) models.push_back({{"id", name}, {"object", "model"}});
    reply = {.body = Json{{"data", models}}.dump()};
  } else if (head.startsWith("POST /v1/chat/completions ")) {
    const Json body = Json::parse(request.mid(head.size()).toStdString(), nullptr, false);
    if (body.is_discarded()) return;
    asked_.push_back({head.toStdString(), body, std::ssize(asked_)});
    reply = model_(asked_.back());
  }
  lock.unlock();
  if (!reply.hangs) {
    socket.write(QByteArray::fromStdString(
        fmt::format("HTTP/1.1 {} X\r\nConnection: close\r\nContent-Length: {}\r\n{}\r\n{}",
                    reply.status, reply.body.size(), reply.headers, reply.body)));
    socket.disconnectFromHost();
  }
  if (socket.state() != QAbstractSocket::UnconnectedState) socket.waitForDisconnected(60'000);
}

std::string files_holding(const std::string& secret, const fs::path& folder) {
  std::string wide;
  for (const char c : secret) wide.append({c, '\0'});
  wide.pop_back();
  std::vector<std::string> found;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (!entry.is_regular_file()) continue;
    const std::string bytes = bytes_of(entry.path());
    if (bytes.find(secret) != bytes.npos || bytes.find(wide) != bytes.npos)
      found.push_back(entry.path());
  }
  return join(found, ", ");
}

}  // namespace residua::test
