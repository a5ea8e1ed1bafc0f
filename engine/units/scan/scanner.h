#pragma once

#include <map>

#include "engine/units/index/index_writer.h"
#include "engine/units/scan/group_scanner.h"
#include "engine/units/spaces/unit_space.h"

namespace residua {

/// One process's share of a scan, and the index that it saves to. Its memory does not grow with the
/// corpus: text and sums leave for the file at each save.
///
/// On a GPU, the host selects examples from one batch while the card runs the next. It waits for
/// the card twice a batch: to learn how much was copied out, and for the copies.
class Scanner {
 public:
  /// `info` has one corpus, with nothing done. With `resumes`, it goes on from the file.
  Scanner(const FoldedModel& model, IndexInfo info, fs::path path, bool resumes);

  /// Runs the windows together, to the last layer of the scan. The task cannot stop it part-way.
  void add(std::vector<CutWindow> windows, const Task& task);
  /// Writes only an update, unless the index itself lacks two thirds of the examples.
  void save();
  /// Leaves all that has been done in the index itself.
  void finish();

  /// How many tokens to run together next, and the most that this can be for so many units.
  Index usual_batch() const;
  static Index largest_batch(Index units);

  Index units() const { return device_bars_.rows; }
  Index unsaved_tokens() const { return unsaved_tokens_; }

 private:
  struct Watched {
    Site site;
    Encoder encode;
    Index first_unit;  // among those of all groups
    GroupScanner scanner;
  };

  // What the surveys of some units copy out, in the backend's memory.
  struct Candidates {
    Candidates(Backend& backend, const WindowBatch& batch, Index units);
    void take(ops::Survey survey, Index first_unit) const;

    Backend* backend;
    Index windows;
    Buffer copies;
    Buffer list;  // how many values were copied, and then their places
  };

  // A batch that a GPU has been given, and whose examples are still to be selected.
  struct Unselected {
    WindowBatch batch;
    Buffer copies;  // on the device, until their download has started
    Download list;
    Download downloaded;
  };

  void run(const WindowBatch& batch, const Task& task,
           const std::function<void(Watched&, const ops::Survey&)>& take);
  void add_on_host(const WindowBatch& batch, const Task& task);
  void add_on_gpu(WindowBatch batch, const Task& task);
  void start_download(Unselected& unselected) const;
  void select(const Unselected& unselected);
  void upload_bars() const;
  void catch_up();
  void write(bool whole);

  const FoldedModel& model_;
  Backend& backend_;
  IndexInfo info_;
  fs::path path_;
  std::unique_ptr<NeuronIndex> saved_;
  std::vector<std::string> token_texts_;
  std::vector<float> bars_;
  Tensor device_bars_;
  std::map<Group, Watched> groups_;
  std::optional<Unselected> unselected_;
  std::map<Index, Window> unsaved_;
  Index unsaved_tokens_ = 0;
  bool has_update_ = false;
};

}  // namespace residua
