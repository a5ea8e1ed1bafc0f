#pragma once

#include "engine/core/atomic_file.h"

namespace residua {

/// Another program holds an index's lock.
class IndexBusy : public Error {
 public:
  using Error::Error;
};

/// Held by whatever writes an index, so that a second writer is refused at once. Where the file
/// system has no locks, the one that saves second is refused then.
class IndexLock {
 public:
  explicit IndexLock(const fs::path& index);
  IndexLock(const IndexLock&) = delete;
  IndexLock& operator=(const IndexLock&) = delete;
  ~IndexLock();

 private:
  OutputClaim claim_;
  File file_;
};

}  // namespace residua
