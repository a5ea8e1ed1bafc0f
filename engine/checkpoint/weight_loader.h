#pragma once

#include "engine/checkpoint/stored_tensor.h"
#include "engine/compute/backend.h"
#include "engine/core/task.h"

namespace residua {

/// The bytes that a model's two blocks of weights take, padding included.
struct WeightRoom {
  Index matrices = 0;
  Index vectors = 0;
};

/// Makes the one resident copy of each weight, releasing the file's pages as it goes, so that the
/// model no longer depends on its file. Without a backend it only adds up their size.
///
/// The matrices lie end to end in one block, in the order that they are asked for, and the vectors
/// in another. The copies are then few and large, and maps that are asked for in turn, such as Q, K
/// and V, can share one product.
class WeightLoader {
 public:
  WeightLoader() = default;
  /// `room` is what a loader without a backend found, for the same calls.
  WeightLoader(Backend& backend, const WeightRoom& room, Task task);

  /// The leading `row_axes` axes make the rows. 16-bit values stay so; F64 becomes F32.
  Weight matrix(const StoredTensor& tensor, int row_axes = 1);
  /// One float32 row, with `offset` added.
  Weight vector(const StoredTensor& tensor, float offset = 0);
  /// The weights hold their values only after this.
  void finish();

  bool only_measures() const { return backend_ == nullptr; }
  const WeightRoom& room() const { return used_; }
  /// As the file's precision counts them.
  Index bytes() const { return bytes_; }
  Index parameters() const { return parameters_; }

 private:
  struct Placed {
    StoredTensor tensor;
    Index offset;
  };

  Weight place(const StoredTensor& tensor, Index rows);
  void count(const StoredTensor& tensor);
  void copy_waiting();
  void write_range(Index begin, Index end, char* out) const;

  Backend* backend_ = nullptr;
  WeightRoom room_;
  Task task_;
  Buffer matrices_;
  Buffer vectors_;
  std::vector<float> host_vectors_;
  std::vector<Placed> waiting_;
  WeightRoom used_;
  Index bytes_ = 0;
  Index parameters_ = 0;
};

}  // namespace residua
