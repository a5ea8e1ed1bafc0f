#include "engine/checkpoint/hub/hub.h"

#include <algorithm>

#include <fcntl.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <sys/file.h>

#include "engine/checkpoint/hub/hub_client.h"
#include "engine/checkpoint/model_config.h"
#include "engine/checkpoint/weight_files.h"
#include "engine/core/digest.h"
#include "engine/core/strings.h"
#include "engine/text/tokenizer_files.h"

namespace residua::hub {
namespace {

std::string folder_name(const std::string& repo) {
  return "models--" + replace_all(repo, "/", "--");
}

void make_folder(const fs::path& folder) {
  std::error_code failure;
  fs::create_directories(folder, failure);
  if (!failure) return;
  throw Error(folder, "the cache folder cannot be created (" + failure.message() + ")",
              "Set HF_HOME to a folder that you can write to");
}

bool has_weights(const fs::path& snapshot) {
  const std::vector<std::string> names = list_folder(snapshot);
  const auto complete = [&](const std::string& name) {
    if (!is_file(snapshot / name)) return false;
    return !is_shard_index(name) ||
           std::ranges::all_of(shard_names(snapshot / name),
                               [&](const auto& shard) { return is_file(snapshot / shard); });
  };
  return std::ranges::any_of(names, [&](const std::string& name) {
    const bool whole = has_weights_extension(name) && name.find("-of-0") == name.npos;
    return (whole || is_shard_index(name)) && complete(name);
  });
}

// A TransformerLens config names its tokenizer's repository; other models may be known to have
// none.
bool has_text(const fs::path& snapshot, Want want) {
  if (find_tokenizer(snapshot)) return want == Want::Text || is_file(snapshot / "config.json");
  if (!is_file(snapshot / "config.json")) return false;
  const fs::path absent = snapshot.parent_path().parent_path() / ".no_exist" / snapshot.filename();
  return is_file(absent / "tokenizer.json") ||
         read_json_object(snapshot / "config.json").contains("tokenizer_name");
}

// Brings one repository's files into the cache, laid out as `huggingface_hub` lays them out.
class Fetcher {
 public:
  Fetcher(const HubSettings& settings, const RepoId& repo, const Task& task)
      : cache_(settings.cache),
        repo_(repo),
        folder_(cache_ / folder_name(repo.name)),
        task_(task),
        client_(settings, repo, task) {}

  fs::path run(Want want) {
    // The small files go first, so that a model that cannot be opened costs no long download.
    if (fetch("config.json") && want == Want::Model) {
      check_model_kind(read_json_object(snapshot() / "config.json"), repo_.text());
    }
    const bool tokenizer = fetch("tokenizer.json") || (fetch("vocab.json") && fetch("merges.txt"));
    if (tokenizer) {
      for (const char* name : {"tokenizer_config.json", "special_tokens_map.json"}) fetch(name);
      if (!is_file(snapshot() / "tokenizer.json")) fetch("added_tokens.json");
    }
    if (want == Want::Model) fetch_weights();
    if (client_.commit().empty()) {
      client_.list();  // throws if the repository itself is missing
      throw Error(repo_.text(), "the repository has no config or tokenizer", "Check the name");
    }
    if (!tokenizer) write(folder_ / ".no_exist" / client_.commit() / "tokenizer.json", "");
    if (repo_.revision != client_.commit())
      write(folder_ / "refs" / repo_.revision, client_.commit());
    return snapshot();
  }

 private:
  fs::path snapshot() const { return folder_ / "snapshots" / client_.commit(); }

  static void write(const fs::path& path, std::string_view bytes) {
    make_folder(path.parent_path());
    write_atomically(path, bytes);
  }

  void fetch_weights() {
    if (!client_.commit().empty() && has_weights(snapshot())) return;
    const auto* usual =
        std::ranges::find_if(kUsualWeightNames, [&](const char* name) { return fetch(name); });
    if (usual == kUsualWeightNames.end()) {
      const auto name = choose_weights(client_.list(), repo_.text());
      if (name && name->ends_with(".gguf")) {
        throw Error(repo_.text(), "it has only GGUF weights, which Residua does not read",
                    "Open the model that they were made from");
      }
      if (name && fetch(*name)) return;
      throw Error(repo_.text(), "the repository has no safetensors or PyTorch weights",
                  "Check the name");
    }
    if (!is_shard_index(*usual)) return;
    for (const std::string& shard : shard_names(snapshot() / *usual)) {
      if (fetch(shard)) continue;
      throw Error(repo_.text(), "the shard '" + excerpt(shard) + "' is missing from the hub",
                  "Try another revision");
    }
  }

  // Returns whether the repository has the file.
  bool fetch(const std::string& name) {
    if (!client_.commit().empty() && is_file(snapshot() / name)) return true;
    const auto file = client_.find(name);
    if (!file) return false;
    const fs::path link = snapshot() / name;
    if (is_file(link)) return true;
    const fs::path blob = folder_ / "blobs" / file->etag;
    fetch_blob(*file, blob);
    make_folder(link.parent_path());
    std::error_code failure;
    fs::remove(link, failure);
    fs::create_symlink(blob.lexically_relative(link.parent_path()), link, failure);
    // Some file systems have no links.
    if (!is_file(link)) fs::rename(blob, link);
    return true;
  }

  void fetch_blob(const RemoteFile& file, const fs::path& blob) {
    const fs::path locks = cache_ / ".locks" / folder_.filename();
    make_folder(locks);
    make_folder(blob.parent_path());
    const File lock(locks / (file.etag + ".lock"), O_RDWR | O_CREAT);
    while (flock(lock.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      task_.report({"Waiting for another program's download of " + file.name});
      pause_for(0.2, task_);
    }
    if (is_file(blob) || borrow(file, blob)) return;

    const fs::path partial = blob.string() + ".incomplete";
    const auto had = static_cast<Index>(is_file(partial) ? fs::file_size(partial) : 0);
    const auto room = static_cast<Index>(fs::space(blob.parent_path()).available);
    if (file.size - had > room) {
      throw Error(cache_,
                  fmt::format("'{}' needs {} of disk space, and {} is free", file.name,
                              byte_size(file.size - had), byte_size(room)),
                  "Free some space, or set HF_HOME to a folder on another disk");
    }
    client_.download(file, partial);
    fs::rename(partial, blob);
  }

  // Another repository of the cache may hold the same bytes: a shared tokenizer, or a renamed
  // model.
  bool borrow(const RemoteFile& file, const fs::path& blob) const {
    if (!is_hex(file.etag, 40) && !is_hex(file.etag, 64)) return false;
    return std::ranges::any_of(list_folder(cache_), [&](const std::string& other) {
      std::error_code failure;
      const fs::path twin = fs::canonical(cache_ / other / "blobs" / file.etag, failure);
      if (failure || static_cast<Index>(fs::file_size(twin, failure)) != file.size) return false;
      fs::create_hard_link(twin, blob, failure);
      return !failure;
    });
  }

  fs::path cache_;
  RepoId repo_;
  fs::path folder_;
  Task task_;
  HubClient client_;
};

}  // namespace

std::optional<fs::path> snapshot_in(const fs::path& repo_folder, const std::string& revision) {
  const fs::path ref = repo_folder / "refs" / revision;
  const std::string commit = is_file(ref) ? std::string(trimmed(read_file(ref, 1024))) : revision;
  const fs::path snapshot = repo_folder / "snapshots" / commit;
  return is_hex(commit, 40) && is_folder(snapshot) ? std::optional(snapshot) : std::nullopt;
}

std::optional<fs::path> cached_snapshot(const RepoId& repo) {
  const fs::path cache = HubSettings::from_environment().cache;
  for (const std::string& name : equivalent_names(repo.name)) {
    if (auto snapshot = snapshot_in(cache / folder_name(name), repo.revision)) return snapshot;
  }
  return std::nullopt;
}

fs::path fetch(const RepoId& repo, Want want, const Task& task) {
  const HubSettings settings = HubSettings::from_environment();
  std::optional<fs::path> weights_only;
  for (const std::string& name : equivalent_names(repo.name)) {
    const auto snapshot = snapshot_in(settings.cache / folder_name(name), repo.revision);
    if (!snapshot || (want == Want::Model && !has_weights(*snapshot))) continue;
    if (has_text(*snapshot, want)) return *snapshot;
    if (want == Want::Model) weights_only = snapshot;
  }
  if (!settings.offline) return Fetcher(settings, repo, task).run(want);
  if (weights_only) return *weights_only;
  throw Error(
      repo.text(),
      fmt::format(
          "there is no such file or folder, it is not in the cache ({}), and HF_HUB_OFFLINE is set",
          settings.cache.string()),
      "Unset HF_HUB_OFFLINE and TRANSFORMERS_OFFLINE to download it");
}

}  // namespace residua::hub
