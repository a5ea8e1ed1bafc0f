#include "engine/units/scan/index_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

namespace residua {

IndexLock::IndexLock(const fs::path& index)
    : claim_(index), file_(writable_target(index).string() + ".lock", O_RDWR | O_CREAT) {
  if (flock(file_.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw IndexBusy(index, "another scan is writing it, or a merge",
                    "Wait for that one, or choose another name");
}

IndexLock::~IndexLock() { unlink(file_.path().c_str()); }

}  // namespace residua
