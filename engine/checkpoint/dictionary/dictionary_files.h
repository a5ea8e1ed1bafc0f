#pragma once

#include "engine/checkpoint/dictionary/coder_file.h"
#include "engine/core/task.h"

namespace residua {

/// A dictionary that has been checked against a model, and whose weights are still in its files.
/// It has one coder for each of its layers, and all have the same kind of site and size.
struct DictionaryFiles {
  DictionaryRequest request;
  /// The key of its unit space. It follows from the weights and from how they are read.
  std::string key;
  std::map<Index, CoderFile> layers;

  const CoderFile& first() const { return layers.begin()->second; }
  /// Its first source, without the folders above it.
  std::string name() const;
  /// "TopK autoencoder with 2,048 features, on blocks.0.hook_mlp_out"
  std::string summary() const;
};

/// Downloads what is on the hub and not yet in its cache.
DictionaryFiles open_dictionary_files(const DictionaryRequest& request,
                                      const Architecture& architecture, const Task& task = {});

/// The folders, one for each layer, that a source stands for: a path if one exists, else a bundled
/// dictionary, else "org/name/folder" on the hub, with "@revision" after the name if need be.
std::vector<fs::path> locate_coders(const std::string& source, const Task& task);

/// The names of those that come with Residua.
std::vector<std::string> bundled_dictionaries();

}  // namespace residua
