// The `tellin` import module, which crates/tellin-wasm/src/extension serves, and what the guests need beyond POSIX.
//
// Descriptors, the working directory and the signals are the process's own. Numbers and flags are Linux's. A call that
// fails gives its errno, negated. A timeout is in nanoseconds, and a negative one is no limit. A call that fills a
// buffer gives the size of its whole answer, and writes nothing if that does not fit.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define IMPORT(name) __attribute__((import_module("tellin"), import_name(#name))) tellin_##name
#define TEXT(text) text, strlen(text)
// A path, relative to a directory's descriptor or AT_FDCWD. With AT_EMPTY_PATH it is the descriptor itself.
#define PLACE int, const char *, size_t

struct tellin_status {
  int64_t device, inode, links, mode, owner, group, size, blocks;
  int64_t times[3][2];
};
struct tellin_range {
  uint64_t kind, start, end, pid;
};
struct tellin_interest {
  int32_t fd, wanted, found;
};
enum { TELLIN_READABLE = 1, TELLIN_WRITABLE = 2, TELLIN_HUNG_UP = 4, TELLIN_BROKEN = 8, TELLIN_INVALID = 16 };
enum { TELLIN_PID, TELLIN_PARENT, TELLIN_GROUP, TELLIN_USER, TELLIN_USER_GROUP };
enum { TELLIN_DEFAULT, TELLIN_IGNORE, TELLIN_CATCH, TELLIN_ASK };
enum { TELLIN_CLOSE_OTHERS = 1, TELLIN_RESTORE_SIGNALS = 2 };

// Lists are of strings that each end in NUL.
struct tellin_program {
  // Without a slash, it is looked for in the PATH of `environment`.
  const char *file;
  size_t file_size;
  const char *arguments;
  size_t arguments_size;
  const char *environment;
  size_t environment_size;
  // Empty for the caller's.
  const char *directory;
  size_t directory_size;
  // Pairs: a descriptor of the caller's, and the number that the program gets it as.
  const int32_t *descriptors;
  size_t descriptors_size;
  // A negative group or umask is the caller's, and group 0 is a new one.
  int32_t flags, group, umask;
};

int IMPORT(open)(PLACE, int flags, int mode);
int IMPORT(status)(PLACE, int flags, struct tellin_status *);
int IMPORT(access)(PLACE, int flags, int mode);
int IMPORT(chmod)(PLACE, int flags, int mode);
int IMPORT(chown)(PLACE, int flags, int owner, int group);
int IMPORT(set_times)(PLACE, int flags, const int64_t times[2][2]);
int IMPORT(truncate)(PLACE, int flags, int64_t size);
int IMPORT(chdir)(PLACE, int flags);
// A directory or a fifo, by the kind in `mode`.
int IMPORT(make)(PLACE, int mode);
int IMPORT(remove)(PLACE, int flags);
int IMPORT(rename)(PLACE, PLACE);
int IMPORT(link)(PLACE, PLACE, int flags);
int IMPORT(symlink)(const char *, size_t, PLACE);
int IMPORT(readlink)(PLACE, char *, size_t);
// Each entry is a byte with the top four bits of its mode, its name, and NUL.
int IMPORT(list)(int fd, char *, size_t);
int IMPORT(cwd)(char *, size_t);
// A negative mask only asks.
int IMPORT(umask)(int mask);
// The limit and the use, of bytes and then of files.
int IMPORT(disk)(int64_t figures[4]);

// A negative offset is the descriptor's own.
int IMPORT(read)(int fd, void *, size_t, int64_t offset, int64_t timeout);
// It never waits for a pipe: it writes what fits, or gives EAGAIN.
int IMPORT(write)(int fd, const void *, size_t, int64_t offset);
int64_t IMPORT(seek)(int fd, int64_t offset, int whence);
int IMPORT(close)(int fd);
// Takes the lowest free descriptor from `to` on, unless `is_exact`.
int IMPORT(duplicate)(int fd, int to, int is_exact, int close_on_exec);
// The access mode, O_APPEND and O_CLOEXEC. A `close_on_exec` that is not negative sets that first.
int IMPORT(flags)(int fd, int close_on_exec);
int IMPORT(is_terminal)(int fd);
int IMPORT(pipe)(int fds[2]);
int IMPORT(lock)(int fd, int operation);
// The kind is that of `struct flock`. If it only asks, the record becomes the lock that is in the way, or F_UNLCK.
int IMPORT(lock_range)(int fd, struct tellin_range *, int only_asks);
int IMPORT(poll)(struct tellin_interest *, size_t, int64_t timeout);

int IMPORT(spawn)(const struct tellin_program *);
// Runs the program in this process, and gives the status with which to exit at once.
int IMPORT(execute)(const struct tellin_program *);
int IMPORT(wait)(int pid, int *status, int64_t timeout);
int IMPORT(kill)(int pid, int signal);
// Gives the disposition before.
int IMPORT(set_disposition)(int signal, int disposition);
// The lowest caught signal that has arrived, or 0.
int IMPORT(take_signal)(void);
int IMPORT(identity)(int which, int pid);
int IMPORT(host_name)(char *, size_t);
// Leaves an `unsupported` notice in the outcome.
int IMPORT(unsupported)(const char *, size_t);

struct tellin_zone {
  int32_t offset, is_summer;
  char name[16];
};
// What the zone that TZ describes is like at a moment.
int IMPORT(zone)(const char *, size_t, int64_t seconds, struct tellin_zone *);

// One HTTP exchange, with no redirection followed and the timeout for each wait. The head lists the method, the URL, whom
// to believe (empty for the host's authorities, `anyone`, or PEM text), and each header's name and value. It gives a
// descriptor from which to read a list of the status, the reason and the headers, an empty string, and the body. After a
// failure the list is an empty string, the kind of failure, and a message. The kinds are `denied`, `unsupported`,
// `unresolved`, `unreachable`, `handshake`, `certificate`, `timeout`, `broken` and `other`.
int IMPORT(request)(const char *head, size_t, const void *body, size_t, int64_t timeout);

// Starts a program, and gives its id, or -1 with `errno`. `options` may set all but the file and the two lists.
int spawn_program(const char *file, char *const arguments[], char *const environment[], struct tellin_program options);
// Runs the handlers of the caught signals that have arrived. Calls that block do so by themselves.
void deliver_signals(void);
