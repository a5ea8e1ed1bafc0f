// Preloaded into the program, this makes every file lock fail, as on some cluster file systems.

#include <cerrno>
#include <cstdarg>

#include <asm-generic/fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

extern "C" int flock(int, int) {
  errno = ENOSYS;
  return -1;
}

extern "C" int fcntl(int descriptor, int command, ...) {
  if (command == F_GETLK || command == F_SETLK || command == F_SETLKW) {
    errno = ENOLCK;
    return -1;
  }
  std::va_list rest;
  va_start(rest, command);
  void* const argument = va_arg(rest, void*);
  va_end(rest);
  return static_cast<int>(syscall(SYS_fcntl, descriptor, command, argument));
}

extern "C" int fcntl64(int descriptor, int command, ...) __attribute__((alias("fcntl")));
