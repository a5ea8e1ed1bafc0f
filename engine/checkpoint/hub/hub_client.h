#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/checkpoint/hub/http.h"
#include "engine/checkpoint/hub/repo_id.h"

namespace residua::hub {

struct RemoteFile {
  std::string name;
  std::string url;
  std::string etag;           ///< SHA-256 for large files, else git's SHA-1. Safe as a file name.
  std::optional<Index> size;  ///< A mirror may not say.
};

/// The hub's protocol, for one repository. After the first reply that names a commit, it keeps to
/// that commit.
class HubClient {
 public:
  HubClient(const HubSettings& settings, RepoId repo, const Task& task);

  /// Empty until a file has been found.
  const std::string& commit() const { return commit_; }

  /// Nothing if the repository has no such file.
  std::optional<RemoteFile> find(const std::string& name);
  /// The files at the top of the repository.
  std::vector<std::string> list();
  /// The same, with the size of each; zero where the hub does not say.
  std::map<std::string, Index> sizes();
  std::vector<std::string> branches();
  /// Carries on from whatever `partial` holds, and verifies the whole. A file that fails its
  /// checksum is removed; one that is cut short is kept.
  void download(const RemoteFile& file, const fs::path& partial);

 private:
  /// Follows redirects, and retries what is worth retrying. `prepare` runs before each attempt.
  Response send(Request request, const std::function<void(Request&)>& prepare = {});
  Response get(const std::string& url, std::string& body);
  Error failure(const Response& response) const;
  std::string revision() const;

  HubSettings settings_;
  RepoId repo_;
  Task task_;
  Http http_;
  std::string commit_;
  std::optional<std::string> token_refusal_;  // what the hub said when it refused the token
};

/// Sleeps, but notices a cancellation.
void pause_for(double seconds, const Task& task);

}  // namespace residua::hub
