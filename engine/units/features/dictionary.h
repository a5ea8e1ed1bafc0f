#pragma once

#include <mutex>

#include "engine/checkpoint/dictionary/dictionary_files.h"
#include "engine/units/features/coder.h"
#include "engine/units/features/tap_view.h"

namespace residua {

/// One layer of a dictionary, on one model.
struct FeatureLayer {
  /// The coder's account of some positions. All but `code` are in the coder's own basis.
  struct Reading {
    Matrix input;
    Matrix target;
    Code code;
    Matrix reconstruction;

    Matrix error() const { return target - reconstruction; }
  };

  std::shared_ptr<const Coder> coder;
  TapView input;
  TapView output;

  Code encode(const ConstMatrixRef& input_rows) const {
    return coder->encode(input.read(input_rows));
  }
  /// From the rows of the two sites.
  Reading read(const ConstMatrixRef& input_rows, const ConstMatrixRef& output_rows) const;
};

/// An open dictionary. A layer's weights are loaded when they are first used, and stay for as long
/// as this does. Safe to use from several threads.
class Dictionary {
 public:
  explicit Dictionary(std::shared_ptr<const DictionaryFiles> files) : files_(std::move(files)) {}

  const DictionaryFiles& files() const { return *files_; }
  const std::string& key() const { return files_->key; }
  std::vector<Index> layers() const;
  /// Those that it reads and writes, which a run must keep for `FeatureLayer::read`.
  std::vector<Site> sites() const;
  FeatureLayer on(const Model& model, Index layer) const;

 private:
  std::shared_ptr<const DictionaryFiles> files_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<Backend> backend_;
  mutable std::map<Index, std::shared_ptr<const Coder>> coders_;
};

using DictionaryPtr = std::shared_ptr<const Dictionary>;

/// Opens it, and makes its features a unit space with its key.
DictionaryPtr open_dictionary(const DictionaryRequest& request, const Architecture& architecture,
                              const Task& task = {});
/// The dictionary whose features the space holds. Null for any other space.
DictionaryPtr dictionary_of(const std::string& space);

}  // namespace residua
