#pragma once

#include <map>

#include "engine/units/index/index.h"
#include "engine/units/scan/group_scanner.h"
#include "engine/units/spaces/unit_space.h"

namespace residua {

/// One process's share of a scan, and the one file that it saves to. Its memory does not grow with
/// the corpus: text leaves for the file at each save.
class Scanner {
 public:
  /// `info` has one corpus, with nothing done. With `resumes`, it goes on from the file.
  Scanner(const FoldedModel& model, IndexInfo info, fs::path path, bool resumes);

  /// Runs the windows together, to the last layer of the scan. The task cannot stop it part-way.
  void add(std::vector<CutWindow> windows, const Task& task);
  void save();
  Index units() const;
  Index unsaved_tokens() const { return unsaved_tokens_; }

 private:
  struct Watched {
    Site site;
    Encoder encode;
    GroupScanner scanner;
  };

  const FoldedModel& model_;
  IndexInfo info_;
  fs::path path_;
  std::unique_ptr<NeuronIndex> saved_;
  std::vector<std::string> token_texts_;
  std::map<Group, Watched> groups_;
  std::map<Index, Window> unsaved_;
  Index unsaved_tokens_ = 0;
};

}  // namespace residua
