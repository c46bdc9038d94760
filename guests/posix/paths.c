// The calls that take a path.
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/time.h>
#include <unistd.h>
#include <utime.h>

#include "private.h"

#define BLOCK 4096
#define ITSELF(fd) (fd) < 0 ? -1 : (fd), "", 0, AT_EMPTY_PATH
#define MODE_AFTER(flags) ({ va_list rest; va_start(rest, flags); int mode = flags & O_CREAT ? va_arg(rest, int) : 0; va_end(rest); mode; })

int openat(int base, const char *path, int flags, ...) { return opened(tellin_open(base, TEXT(path), flags, MODE_AFTER(flags)), flags); }
int open(const char *path, int flags, ...) { return openat(AT_FDCWD, path, flags, MODE_AFTER(flags)); }
int __wasilibc_open_nomode(const char *path, int flags) { return open(path, flags, 0666); }

int fstatat(int base, const char *restrict path, struct stat *restrict into, int flags) {
  struct tellin_status found;
  if (checked(tellin_status(base, TEXT(path), flags, &found))) return -1;
  *into = (struct stat){
      .st_dev = found.device, .st_ino = found.inode, .st_nlink = found.links, .st_mode = found.mode, .st_uid = found.owner,
      .st_gid = found.group, .st_size = found.size, .st_blksize = BLOCK, .st_blocks = found.blocks,
      .st_atim = {found.times[0][0], found.times[0][1]},
      .st_mtim = {found.times[1][0], found.times[1][1]},
      .st_ctim = {found.times[2][0], found.times[2][1]},
  };
  return 0;
}
int stat(const char *restrict path, struct stat *restrict into) { return fstatat(AT_FDCWD, path, into, 0); }
int lstat(const char *restrict path, struct stat *restrict into) { return fstatat(AT_FDCWD, path, into, AT_SYMLINK_NOFOLLOW); }
int fstat(int fd, struct stat *into) { return fstatat(fd < 0 ? -1 : fd, "", into, AT_EMPTY_PATH); }

static int describe_disk(struct statvfs *into) {
  int64_t figures[4];
  tellin_disk(figures);
  // Even an empty disk has a block in use, for its root.
  int64_t blocks = MAX(figures[0] / BLOCK - figures[1] / BLOCK - 1, 0), files = figures[2] - figures[3];
  *into = (struct statvfs){BLOCK, BLOCK, figures[0] / BLOCK, blocks, blocks, figures[2], files, files, .f_namemax = NAME_MAX};
  return 0;
}
int statvfs(const char *restrict path, struct statvfs *restrict into) { return access(path, F_OK) ?: describe_disk(into); }
int fstatvfs(int fd, struct statvfs *into) { return fcntl(fd, F_GETFD) < 0 ? -1 : describe_disk(into); }

int faccessat(int base, const char *path, int mode, int flags) { return checked(tellin_access(base, TEXT(path), flags, mode)); }
int access(const char *path, int mode) { return faccessat(AT_FDCWD, path, mode, 0); }

int fchmodat(int base, const char *path, mode_t mode, int flags) { return checked(tellin_chmod(base, TEXT(path), flags, mode)); }
int chmod(const char *path, mode_t mode) { return fchmodat(AT_FDCWD, path, mode, 0); }
int fchmod(int fd, mode_t mode) { return checked(tellin_chmod(ITSELF(fd), mode)); }
mode_t umask(mode_t mask) { return tellin_umask(mask & 0777); }

int fchownat(int base, const char *path, uid_t owner, gid_t group, int flags) { return checked(tellin_chown(base, TEXT(path), flags, owner, group)); }
int chown(const char *path, uid_t owner, gid_t group) { return fchownat(AT_FDCWD, path, owner, group, 0); }
int lchown(const char *path, uid_t owner, gid_t group) { return fchownat(AT_FDCWD, path, owner, group, AT_SYMLINK_NOFOLLOW); }
int fchown(int fd, uid_t owner, gid_t group) { return checked(tellin_chown(ITSELF(fd), owner, group)); }

int utimensat(int base, const char *path, const struct timespec times[2], int flags) {
  int64_t wanted[2][2] = {{0, UTIME_NOW}, {0, UTIME_NOW}};
  for (int index = 0; times && index < 2; index++) wanted[index][0] = times[index].tv_sec, wanted[index][1] = times[index].tv_nsec;
  return checked(tellin_set_times(base, TEXT(path), flags, wanted));
}
int futimens(int fd, const struct timespec times[2]) { return utimensat(fd < 0 ? -1 : fd, "", times, AT_EMPTY_PATH); }
int utimes(const char *path, const struct timeval times[2]) {
  if (!times) return utimensat(AT_FDCWD, path, NULL, 0);
  return utimensat(AT_FDCWD, path, (struct timespec[]){{times[0].tv_sec, times[0].tv_usec * 1000}, {times[1].tv_sec, times[1].tv_usec * 1000}}, 0);
}
int utime(const char *path, const struct utimbuf *times) { return utimes(path, times ? (struct timeval[]){{times->actime}, {times->modtime}} : NULL); }

int truncate(const char *path, off_t size) { return checked(tellin_truncate(AT_FDCWD, TEXT(path), 0, size)); }
int ftruncate(int fd, off_t size) { return checked(tellin_truncate(ITSELF(fd), size)); }

int mkdirat(int base, const char *path, mode_t mode) { return checked(tellin_make(base, TEXT(path), S_IFDIR | (mode & 07777))); }
int mkdir(const char *path, mode_t mode) { return mkdirat(AT_FDCWD, path, mode); }
int mkfifoat(int base, const char *path, mode_t mode) { return checked(tellin_make(base, TEXT(path), S_IFIFO | (mode & 07777))); }
int mkfifo(const char *path, mode_t mode) { return mkfifoat(AT_FDCWD, path, mode); }

int unlinkat(int base, const char *path, int flags) { return checked(tellin_remove(base, TEXT(path), flags)); }
int unlink(const char *path) { return unlinkat(AT_FDCWD, path, 0); }
int rmdir(const char *path) { return unlinkat(AT_FDCWD, path, AT_REMOVEDIR); }
int remove(const char *path) { return !unlink(path) ? 0 : errno == EISDIR ? rmdir(path) : -1; }

int renameat(int base, const char *path, int new_base, const char *new_path) { return checked(tellin_rename(base, TEXT(path), new_base, TEXT(new_path))); }
int rename(const char *path, const char *new_path) { return renameat(AT_FDCWD, path, AT_FDCWD, new_path); }
int linkat(int base, const char *path, int new_base, const char *new_path, int flags) {
  return checked(tellin_link(base, TEXT(path), new_base, TEXT(new_path), flags));
}
int link(const char *path, const char *new_path) { return linkat(AT_FDCWD, path, AT_FDCWD, new_path, 0); }
int symlinkat(const char *target, int base, const char *path) { return checked(tellin_symlink(TEXT(target), base, TEXT(path))); }
int symlink(const char *target, const char *path) { return symlinkat(target, AT_FDCWD, path); }

ssize_t readlinkat(int base, const char *restrict path, char *restrict into, size_t room) {
  char target[PATH_MAX];
  int size = checked(tellin_readlink(base, TEXT(path), target, sizeof target));
  if (size > (int)sizeof target) return checked(-ENAMETOOLONG);
  if (size > 0) memcpy(into, target, size = size < room ? size : room);
  return size;
}
ssize_t readlink(const char *restrict path, char *restrict into, size_t room) { return readlinkat(AT_FDCWD, path, into, room); }

int chdir(const char *path) { return checked(tellin_chdir(AT_FDCWD, TEXT(path), 0)); }
int fchdir(int fd) { return checked(tellin_chdir(ITSELF(fd))); }

char *getcwd(char *into, size_t room) {
  int size = checked(tellin_cwd(into, into ? room : 0));
  if (size < 0) return NULL;
  if (!into) return (into = malloc(size + 1)) ? getcwd(into, size + 1) : NULL;
  if (size >= room) return errno = ERANGE, NULL;
  into[size] = 0;
  return into;
}
