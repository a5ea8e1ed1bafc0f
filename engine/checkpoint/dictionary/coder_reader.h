#pragma once

#include "engine/checkpoint/dictionary/coder_file.h"
#include "engine/core/json_reader.h"

namespace residua {

/// What the reader of each format fills in a `CoderFile` with.
class CoderReader {
 public:
  CoderReader(fs::path folder, const DictionaryRequest& request, const Architecture& architecture)
      : folder_(std::move(folder)), request_(request), architecture_(architecture) {}

  const fs::path& folder() const { return folder_; }
  const DictionaryRequest& request() const { return request_; }
  const Architecture& architecture() const { return architecture_; }

  /// A safetensors or .npz file of the folder.
  void open(const char* name);
  /// Nothing if there is no such tensor. Each must be taken, or `finish` refuses it.
  CoderFile::Part take_if_there(const std::string& name, int axes);
  StoredTensor take(const std::string& name, int axes);

  /// Sets the taps. The request's site stands for `input`, and `output` is empty for an
  /// autoencoder.
  void set_sites(const std::string& input, const std::string& output);
  /// Applies the rest of the request, and checks the shapes against each other and the model.
  CoderFile finish();

  /// The error for a kind of dictionary that is not read.
  Error other_kind(const std::string& kind) const;

  CoderFile file;

 private:
  void check_shapes() const;

  fs::path folder_;
  const DictionaryRequest& request_;
  const Architecture& architecture_;
};

void read_sae_lens(CoderReader& reader);
void read_sparsify(CoderReader& reader);
void read_gemma_scope(CoderReader& reader);
void read_gemma_scope_2(CoderReader& reader);

}  // namespace residua
