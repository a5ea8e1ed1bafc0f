#pragma once

#include "engine/units/index/index.h"
#include "engine/units/labels.h"
#include "engine/units/scan/scan.h"
#include "ui/state/circuit_store.h"
#include "ui/state/dictionary_store.h"

namespace residua::ui {

using IndexPtr = std::shared_ptr<const NeuronIndex>;

/// The open index, any scan that is running, and the labels. A model's last index opens with it,
/// and so does a dictionary's.
class NeuronStore : public QObject {
  Q_OBJECT

 public:
  NeuronStore(JobRunner& runner, ModelStore& models, CircuitStore& circuits,
              DictionaryStore& dictionary, Navigator& navigator);

  /// A failure leaves the open one as it was.
  void open(const fs::path& path, bool shows_page = true);
  /// The same, at a unit. It fails if the index is no longer of these weights.
  void open_at(const fs::path& path, const std::string& weights_hash, const Unit& unit);
  void close();
  const IndexPtr& index() const { return index_; }
  Job& opening() { return opening_; }
  /// Another model's, to find similar neurons in.
  void open_other(const fs::path& path);
  const IndexPtr& other() const { return other_; }
  /// Grows with each `changed`.
  Index revision() const { return revision_; }

  /// Whether a model is open, and the index, if there is one, is of its weights.
  bool has_its_model() const;

  /// Of the current model. However it ends, what it saved is opened.
  void scan(ScanRequest request);
  /// The same for a demonstration. Its index is not remembered as the model's, and it has no notes.
  void scan_temporarily(ScanRequest request);
  /// Stops such a scan, and closes its index.
  void drop_temporary_scan();
  /// Closes the index, but still opens it with its model next time.
  void put_away() { set_index(nullptr); }
  /// Goes on with the open index's own scan.
  void resume();
  Job& scanning() { return scanning_; }
  bool is_saving() const { return after_scan_.state() == Job::State::Running; }
  /// What the last scan's reader left out or decided.
  const std::vector<std::string>& notes() const { return notes_; }

  /// The keys of the spaces to choose from: the index's, or else those in which the model's weights
  /// have something to show. Features and neurons are offered even if they are in another index.
  std::vector<std::string> spaces() const;
  /// The one that is listed.
  std::string space() const;
  /// It takes effect while it is among `spaces`.
  void set_space(const std::string& key);
  /// In the listed space.
  std::optional<Unit> selected() const;

  /// Those of the index's weights, else of the model's.
  const Labels& labels() const { return labels_; }
  void set_label(const Unit& unit, const Label& label);
  /// After they have been changed in their file.
  void reload_labels();

 signals:
  void changed();
  void opened();
  void labels_changed();
  void failed(const residua::Error& error);

 private:
  std::string weights_hash() const;
  std::string index_setting(const std::string& features) const;
  void follow_model();
  void recall_index(const std::string& features);
  void open_its_dictionary();
  void set_index(IndexPtr index);

  ModelStore& models_;
  CircuitStore& circuits_;
  DictionaryStore& dictionary_;
  Navigator& navigator_;
  IndexPtr index_;
  IndexPtr other_;
  Index revision_ = 0;
  std::string wanted_space_ = kNeuronSpace;
  Labels labels_;
  std::vector<std::string> notes_;
  fs::path scanned_;
  fs::path temporary_;  // the index of the last temporary scan
  Job opening_;
  Job scanning_;
  Job after_scan_;
};

}  // namespace residua::ui
