#pragma once

#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

class QTcpServer;

namespace residua::test {

/// A model hub on the loopback interface, to which `HF_ENDPOINT` points while it lasts. As on the
/// real one, weights are redirected to storage at another origin.
class MockHub {
 public:
  static constexpr const char* kCommit = "0123456789abcdef0123456789abcdef01234567";

  struct Behaviour {
    std::string repo = "lab/tiny";
    std::map<std::string, std::string> files;
    std::string token;         ///< If set, the repository is gated.
    std::size_t break_at = 0;  ///< The first download of the weights ends after this many bytes.
    bool corrupts = false;     ///< The weights arrive with one byte changed.
    bool ignores_ranges = false;
    bool rejects_tokens = false;  ///< As for a login that has expired.
    bool is_mirror = false;       ///< It sends every request for a file on to another origin.
    bool hides_lengths = false;   ///< In its replies to HEAD.
    int busy_replies = 0;         ///< This many requests get a 503 first.
    std::vector<std::string> branches{"main"};  ///< All hold the same files.
  };

  explicit MockHub(Behaviour behaviour);
  ~MockHub();

  /// The requests so far that have all these words, headers included.
  int requests(std::initializer_list<const char*> words = {}) const;
  const std::string& endpoint() const { return endpoint_; }

 private:
  void serve(QTcpServer& server);
  std::string reply_to(const std::string& request);
  std::string file_reply(const std::string& request, const std::string& name, bool from_storage);

  Behaviour behaviour_;
  std::string endpoint_;
  std::string storage_;
  mutable std::mutex mutex_;
  std::vector<std::string> requests_;
  std::jthread thread_;
};

}  // namespace residua::test
