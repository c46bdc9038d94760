// The calls that take a descriptor.
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "private.h"

#define LOCK_RETRY_MICROSECONDS 10000

static uint8_t nonblocking[1 << 13];

static bool blocks(unsigned fd) { return fd / 8 >= sizeof nonblocking || !(nonblocking[fd / 8] >> fd % 8 & 1); }

int opened(int fd, int flags) {
  if ((unsigned)fd / 8 < sizeof nonblocking && blocks(fd) == !!(flags & O_NONBLOCK)) nonblocking[fd / 8] ^= 1 << fd % 8;
  return checked(fd);
}

ssize_t read(int fd, void *into, size_t size) {
  if (blocks(fd)) return checked(after_blocking(tellin_read(fd, into, size, -1, before_alarm(FOREVER))));
  int result = tellin_read(fd, into, size, -1, 0);
  return checked(result == -ETIMEDOUT || result == -EINTR ? -EAGAIN : result);
}

// The waiting is done here, so that a signal or the alarm can cut it short.
ssize_t write(int fd, const void *from, size_t size) {
  size_t total = 0;
  for (;;) {
    int result = tellin_write(fd, (const char *)from + total, size - total, -1);
    if (result == -EPIPE) deliver_signals();
    if (result >= 0) total += result;
    else if (result != -EAGAIN || !blocks(fd)) return total ?: checked(result);
    if (total == size || !blocks(fd)) return total;
    if (poll(&(struct pollfd){fd, POLLOUT}, 1, FOREVER) < 0) return total ?: -1;
  }
}

ssize_t pread(int fd, void *into, size_t size, off_t offset) { return checked(offset < 0 ? -EINVAL : tellin_read(fd, into, size, offset, FOREVER)); }
ssize_t pwrite(int fd, const void *from, size_t size, off_t offset) { return checked(offset < 0 ? -EINVAL : tellin_write(fd, from, size, offset)); }

ssize_t readv(int fd, const struct iovec *parts, int count) {
  ssize_t total = 0;
  for (; count--; parts++) {
    if (total && !poll(&(struct pollfd){fd, POLLIN}, 1, 0)) break;
    ssize_t size = read(fd, parts->iov_base, parts->iov_len);
    if (size < 0) return total ?: -1;
    total += size;
    if (size < parts->iov_len) break;
  }
  return total;
}

ssize_t writev(int fd, const struct iovec *parts, int count) {
  ssize_t total = 0;
  for (; count--; parts++) {
    ssize_t size = parts->iov_len ? write(fd, parts->iov_base, parts->iov_len) : 0;
    if (size < 0) return total ?: -1;
    total += size;
    if (size < parts->iov_len) break;
  }
  return total;
}

off_t(lseek)(int fd, off_t offset, int whence) { return checked(tellin_seek(fd, offset, whence)); }
off_t __lseek(int fd, off_t offset, int whence) { return (lseek)(fd, offset, whence); }
off_t __wasilibc_tell(int fd) { return (lseek)(fd, 0, SEEK_CUR); }
int close(int fd) { return checked(tellin_close(fd)); }
int isatty(int fd) { return !checked(tellin_is_terminal(fd)); }
int __isatty(int fd) { return isatty(fd); }
// Every write has reached the kernel already.
int fsync(int fd) { return checked(tellin_flags(fd, -1)) < 0 ? -1 : 0; }
int fdatasync(int fd) { return fsync(fd); }

static int duplicate(int fd, int to, bool is_exact, bool close_on_exec) {
  return opened(tellin_duplicate(fd, to, is_exact, close_on_exec), blocks(fd) ? 0 : O_NONBLOCK);
}
int dup(int fd) { return duplicate(fd, 0, false, false); }
int dup2(int fd, int to) { return fd == to ? fsync(fd) ?: to : duplicate(fd, to, true, false); }
int dup3(int fd, int to, int flags) { return fd == to ? checked(-EINVAL) : duplicate(fd, to, true, flags & O_CLOEXEC); }
int __wasilibc_fd_renumber(int fd, int to) { return dup2(fd, to) < 0 ? -1 : close(fd); }

int pipe2(int fds[2], int flags) {
  if (checked(tellin_pipe(fds))) return -1;
  for (int end = 0; end < 2; end++) tellin_flags(opened(fds[end], flags), !!(flags & O_CLOEXEC));
  return 0;
}
int pipe(int fds[2]) { return pipe2(fds, 0); }

int flock(int fd, int operation) {
  int result;
  while ((result = tellin_lock(fd, operation & ~LOCK_NB)) == -EAGAIN && !(operation & LOCK_NB)) {
    if (usleep(LOCK_RETRY_MICROSECONDS)) return -1;
  }
  return checked(result);
}

static int lock_range(int fd, struct flock *given, int command) {
  struct stat found = {};
  if (given->l_whence == SEEK_END && fstat(fd, &found)) return -1;
  int64_t base = given->l_whence == SEEK_CUR ? (lseek)(fd, 0, SEEK_CUR) : found.st_size, start;
  if (__builtin_add_overflow(base, given->l_start, &start) || start < 0 || (given->l_len < 0 && start + given->l_len < 0)) return checked(-EINVAL);
  uint64_t other = (uint64_t)start + given->l_len;
  struct tellin_range range = {given->l_type, given->l_len < 0 ? other : start, given->l_len < 0 ? start : given->l_len ? other : UINT64_MAX};
  int result;
  while ((result = tellin_lock_range(fd, &range, command == F_GETLK)) == -EAGAIN && command == F_SETLKW) {
    if (usleep(LOCK_RETRY_MICROSECONDS)) return -1;
  }
  if (command == F_GETLK && !result && (given->l_type = range.kind) != F_UNLCK) {
    *given = (struct flock){range.kind, SEEK_SET, range.start, range.end == UINT64_MAX ? 0 : range.end - range.start, range.pid};
  }
  return checked(result);
}

int fcntl(int fd, int command, ...) {
  va_list rest;
  va_start(rest, command);
  int value = command == F_GETFD || command == F_GETFL ? 0 : va_arg(rest, int);
  va_end(rest);
  int flags = checked(tellin_flags(fd, command == F_SETFD ? value & FD_CLOEXEC : -1));
  if (flags < 0) return -1;
  switch (command) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC: return duplicate(fd, value, false, command == F_DUPFD_CLOEXEC);
    case F_GETFD: return flags & O_CLOEXEC ? FD_CLOEXEC : 0;
    case F_SETFD: return 0;
    case F_GETFL: return (flags & ~O_CLOEXEC) | (blocks(fd) ? 0 : O_NONBLOCK);
    case F_SETFL: return value & ~flags & O_APPEND ? checked(-ENOTSUP) : (opened(fd, value), 0);
    case F_GETLK:
    case F_SETLK:
    case F_SETLKW: return lock_range(fd, (struct flock *)value, command);
    default: return checked(-EINVAL);
  }
}

int ioctl(int fd, int request, ...) {
  if (fsync(fd)) return -1;
  if (request != FIONBIO) return checked(-ENOTTY);
  va_list rest;
  va_start(rest, request);
  opened(fd, *va_arg(rest, int *) ? O_NONBLOCK : 0);
  va_end(rest);
  return 0;
}

static int poll_for(struct pollfd *fds, nfds_t count, int64_t timeout) {
  struct tellin_interest *interests = calloc(count + 1, sizeof *interests);
  if (!interests) return -1;
  for (nfds_t index = 0; index < count; index++) {
    short events = fds[index].events;
    interests[index] = (struct tellin_interest){fds[index].fd, (events & POLLIN ? TELLIN_READABLE : 0) | (events & POLLOUT ? TELLIN_WRITABLE : 0)};
  }
  int result = after_blocking(tellin_poll(interests, count * sizeof *interests, before_alarm(timeout)));
  for (nfds_t index = 0; index < count; index++) {
    int found = interests[index].found;
    fds[index].revents = (found & TELLIN_READABLE ? POLLIN : 0) | (found & TELLIN_WRITABLE ? POLLOUT : 0) |
                         (found & TELLIN_HUNG_UP ? POLLHUP : 0) | (found & TELLIN_BROKEN ? POLLERR : 0) |
                         (found & TELLIN_INVALID ? POLLNVAL : 0);
  }
  free(interests);
  return result == -ETIMEDOUT ? 0 : checked(result);
}

int poll(struct pollfd fds[], nfds_t count, int milliseconds) { return poll_for(fds, count, milliseconds * 1000000LL); }

int select(int limit, fd_set *restrict readers, fd_set *restrict writers, fd_set *restrict failed, struct timeval *restrict timeout) {
  fd_set *sets[] = {readers, writers};
  struct pollfd fds[2 * FD_SETSIZE];
  int count = 0, ready = 0;
  for (int side = 0; side < 2; side++) {
    for (size_t index = 0; sets[side] && index < sets[side]->__nfds; index++) fds[count++] = (struct pollfd){sets[side]->__fds[index], side ? POLLOUT : POLLIN};
  }
  if (poll_for(fds, count, timeout ? timeout->tv_sec * SECOND + timeout->tv_usec * 1000 : FOREVER) < 0) return -1;
  if (readers) FD_ZERO(readers);
  if (writers) FD_ZERO(writers);
  if (failed) FD_ZERO(failed);
  for (struct pollfd *each = fds; each < fds + count; each++) {
    if (each->revents & POLLNVAL) return checked(-EBADF);
    if (each->revents) FD_SET(each->fd, sets[each->events == POLLOUT]), ready++;
  }
  return ready;
}

// No descriptor is a socket.
int accept(int fd, struct sockaddr *restrict address, socklen_t *restrict size) { return checked(-ENOTSOCK); }
ssize_t send(int fd, const void *from, size_t size, int flags) { return checked(-ENOTSOCK); }
ssize_t recv(int fd, void *into, size_t size, int flags) { return checked(-ENOTSOCK); }
int getsockopt(int fd, int level, int name, void *restrict value, socklen_t *restrict size) { return checked(-ENOTSOCK); }
