#include "engine/core/mapped_file.h"

#include <array>
#include <atomic>
#include <csignal>
#include <mutex>

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace residua {
namespace {

// Reading a mapped page past the end of a file raises SIGBUS. The handler may take no lock, so the
// live maps are kept in a fixed table of atomics.
struct Guard {
  std::atomic<char*> begin;
  std::atomic<std::size_t> size;
  std::atomic<bool> faulted;
};

std::array<Guard, 4096> guards;
struct sigaction previous_action;

void on_bus_error(int, siginfo_t* info, void*) {
  const char* address = static_cast<char*>(info->si_addr);
  for (Guard& guard : guards) {
    char* begin = guard.begin;
    if (begin == nullptr || address < begin || address >= begin + guard.size) continue;
    guard.faulted = true;
    constexpr int kZeros = MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS;
    if (mmap(begin, guard.size, PROT_READ, kZeros, -1, 0) != MAP_FAILED) return;
  }
  // Not ours: the access is retried on return, and meets the handler that we replaced.
  sigaction(SIGBUS, &previous_action, nullptr);
}

void install_handler() {
  struct sigaction action{};
  action.sa_sigaction = on_bus_error;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, &previous_action);
}

int claim_guard(char* begin, std::size_t size) {
  static std::once_flag installed;
  std::call_once(installed, install_handler);
  for (int slot = 0; slot < std::ssize(guards); ++slot) {
    char* vacant = nullptr;
    if (!guards[slot].begin.compare_exchange_strong(vacant, begin)) continue;
    guards[slot].faulted = false;
    guards[slot].size = size;
    return slot;
  }
  return -1;
}

}  // namespace

// O_NONBLOCK, so that a named pipe is refused rather than waited for.
MappedFile::MappedFile(const fs::path& path)
    : file_(path, O_RDONLY | O_NONBLOCK), stamp_(file_.stamp()) {
  if (stamp_.size == 0) return;
  void* address = mmap(nullptr, stamp_.size, PROT_READ, MAP_PRIVATE, file_.descriptor(), 0);
  if (address == MAP_FAILED) throw file_error(path, "be mapped into memory");
  bytes_ = {static_cast<char*>(address), static_cast<std::size_t>(stamp_.size)};
  guard_ = claim_guard(static_cast<char*>(address), bytes_.size());
  if (guard_ < 0) {
    munmap(address, bytes_.size());
    throw Error(path, "too many weight files are open", "Save the model in fewer shards");
  }
}

MappedFile::~MappedFile() {
  if (guard_ < 0) return;
  guards[guard_].size = 0;
  guards[guard_].begin = nullptr;
  munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

void MappedFile::release(std::string_view part) const {
  static const Index page = sysconf(_SC_PAGESIZE);
  const Index into_page = (part.data() - bytes_.data()) % page;
  madvise(const_cast<char*>(part.data()) - into_page, part.size() + into_page, MADV_DONTNEED);
}

void MappedFile::check_unchanged() const {
  if (file_.stamp() == stamp_ && (guard_ < 0 || !guards[guard_].faulted)) return;
  throw Error(path(), "the file changed while it was being read",
              "Wait until the other program has finished writing it, then open it again");
}

}  // namespace residua
