#pragma once

#include "engine/checkpoint/stored_tensor.h"
#include "engine/compute/backend.h"
#include "engine/core/task.h"

namespace residua {

/// Makes the one resident copy of each weight, releasing the file's pages as it goes, so that the
/// model no longer depends on its file. Without a backend it only adds up their size.
class WeightLoader {
 public:
  WeightLoader() = default;
  WeightLoader(Backend& backend, Index total_bytes, Task task)
      : backend_(&backend), total_bytes_(total_bytes), task_(std::move(task)) {}

  /// The leading `row_axes` axes make the rows. 16-bit values stay so; F64 becomes F32.
  Weight matrix(const StoredTensor& tensor, int row_axes = 1);
  /// One float32 row, with `offset` added.
  Weight vector(const StoredTensor& tensor, float offset = 0);

  bool only_measures() const { return backend_ == nullptr; }
  Index bytes() const { return bytes_; }
  Index parameters() const { return parameters_; }

 private:
  Weight load(const StoredTensor& tensor, Index rows);

  Backend* backend_ = nullptr;
  Index total_bytes_ = 0;
  Task task_;
  Index bytes_ = 0;
  Index parameters_ = 0;
};

}  // namespace residua
