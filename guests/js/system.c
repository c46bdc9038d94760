// The system calls of `library/native.d.ts`. One that fails gives its `errno`, negated.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "native.h"
#include "tellin.h"

extern char **environ;

// The arguments of a call, converted as its signature says.
struct arguments {
  JSContext *context;
  JSValue *values;
  char *text[5];
  int64_t number[5];
  uint8_t *bytes;
  size_t size;
};

#define CALL(name) static JSValue call_##name(struct arguments *given)
// A caught signal does not fail the call: its listeners run later, from the event loop.
#define PLAIN(name, expression)                                              \
  CALL(name) {                                                               \
    int64_t result;                                                          \
    while ((result = (expression)) < 0 && errno == EINTR) deliver_signals(); \
    return outcome(given, result);                                           \
  }
#define TEXT_AT(index) given->text[index]
#define NUMBER(index) given->number[index]

static JSValue outcome(struct arguments *given, int64_t result) { return JS_NewInt64(given->context, result < 0 ? -errno : result); }

static JSValue text_of(JSContext *context, const char *text) { return decode_utf8(context, (const uint8_t *)text, strlen(text)); }

static JSValue text_outcome(struct arguments *given, const char *text) { return text ? text_of(given->context, text) : outcome(given, -1); }

static double milliseconds(struct timespec time) { return time.tv_sec * 1e3 + time.tv_nsec / 1e6; }

static JSValue status_outcome(struct arguments *given, int result, const struct stat *found) {
  if (result < 0) return outcome(given, result);
  double fields[] = {found->st_dev, found->st_mode, found->st_nlink, found->st_ino, found->st_size, milliseconds(found->st_atim),
                     milliseconds(found->st_mtim), milliseconds(found->st_ctim), found->st_uid, found->st_gid};
  JSValue values[LENGTH(fields)];
  for (size_t index = 0; index < LENGTH(fields); index++) values[index] = JS_NewNumber(given->context, fields[index]);
  return JS_NewArrayFrom(given->context, LENGTH(values), values);
}

PLAIN(access, access(TEXT_AT(0), NUMBER(1)))
PLAIN(chdir, chdir(TEXT_AT(0)))
PLAIN(chmod, chmod(TEXT_AT(0), NUMBER(1)))
PLAIN(close, close(NUMBER(0)))
PLAIN(fchmod, fchmod(NUMBER(0), NUMBER(1)))
PLAIN(fsync, fsync(NUMBER(0)))
PLAIN(ftruncate, ftruncate(NUMBER(0), NUMBER(1)))
PLAIN(getpid, getpid())
PLAIN(isatty, isatty(NUMBER(0)))
PLAIN(kill, kill(NUMBER(0), NUMBER(1)))
PLAIN(link, link(TEXT_AT(0), TEXT_AT(1)))
PLAIN(mkdir, mkdir(TEXT_AT(0), NUMBER(1)))
PLAIN(open, open(TEXT_AT(0), NUMBER(1) | O_CLOEXEC, (int)NUMBER(2)))
PLAIN(read, NUMBER(2) < 0 ? read(NUMBER(0), given->bytes, given->size) : pread(NUMBER(0), given->bytes, given->size, NUMBER(2)))
PLAIN(rename, rename(TEXT_AT(0), TEXT_AT(1)))
PLAIN(rmdir, rmdir(TEXT_AT(0)))
PLAIN(setenv, setenv(TEXT_AT(0), TEXT_AT(1), true))
PLAIN(symlink, symlink(TEXT_AT(0), TEXT_AT(1)))
PLAIN(umask, umask(NUMBER(0)))
PLAIN(unlink, unlink(TEXT_AT(0)))

CALL(exit) { exit(NUMBER(0)); }
CALL(unsupported) { return JS_NewInt32(given->context, tellin_unsupported(TEXT(TEXT_AT(0)))); }
CALL(getcwd) { return text_outcome(given, getcwd((char[PATH_MAX]){}, PATH_MAX)); }
CALL(realpath) { return text_outcome(given, realpath(TEXT_AT(0), (char[PATH_MAX]){})); }

CALL(readlink) {
  char target[PATH_MAX + 1] = {};
  return text_outcome(given, readlink(TEXT_AT(0), target, PATH_MAX) < 0 ? NULL : target);
}

CALL(stat) {
  struct stat found;
  return status_outcome(given, stat(TEXT_AT(0), &found), &found);
}

CALL(lstat) {
  struct stat found;
  return status_outcome(given, lstat(TEXT_AT(0), &found), &found);
}

CALL(fstat) {
  struct stat found;
  return status_outcome(given, fstat(NUMBER(0), &found), &found);
}

CALL(utimes) {
  struct timespec times[2];
  for (int index = 0; index < 2; index++) {
    double time;
    if (JS_ToFloat64(given->context, &time, given->values[index + 1])) return JS_EXCEPTION;
    if (!(fabs(time) < 1e17)) return errno = EINVAL, outcome(given, -1);
    double seconds = floor(time / 1e3);
    times[index] = (struct timespec){seconds, fmin((time - seconds * 1e3) * 1e6, 999999999)};
  }
  return outcome(given, utimensat(AT_FDCWD, TEXT_AT(0), times, 0));
}

CALL(monotonic) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return JS_NewFloat64(given->context, milliseconds(now));
}

CALL(random) {
  arc4random_buf(given->bytes, given->size);
  return outcome(given, 0);
}

CALL(environment) {
  JSValue list = JS_NewArray(given->context);
  for (int index = 0; environ && environ[index]; index++) JS_SetPropertyUint32(given->context, list, index, text_of(given->context, environ[index]));
  return list;
}

CALL(pipe) {
  int fds[2];
  if (pipe2(fds, O_CLOEXEC)) return outcome(given, -1);
  return JS_NewArrayFrom(given->context, 2, (JSValue[]){JS_NewInt32(given->context, fds[0]), JS_NewInt32(given->context, fds[1])});
}

CALL(readdir) {
  DIR *directory = opendir(TEXT_AT(0));
  if (!directory) return outcome(given, -1);
  JSValue list = JS_NewArray(given->context);
  uint32_t count = 0;
  for (struct dirent *entry; (entry = readdir(directory));) {
    if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..")) continue;
    JS_SetPropertyUint32(given->context, list, count++, text_of(given->context, entry->d_name));
    JS_SetPropertyUint32(given->context, list, count++, JS_NewInt32(given->context, DTTOIF(entry->d_type)));
  }
  closedir(directory);
  return list;
}

CALL(write) {
  // QuickJS's own `std.out` is buffered, and what it holds was printed first.
  if (NUMBER(0) == STDOUT_FILENO) fflush(stdout);
  size_t done = 0;
  while (done < given->size) {
    size_t left = given->size - done;
    ssize_t count = NUMBER(2) < 0 ? write(NUMBER(0), given->bytes + done, left) : pwrite(NUMBER(0), given->bytes + done, left, NUMBER(2) + done);
    if (count < 0 && errno != EINTR) return outcome(given, -1);
    if (count > 0) done += count;
  }
  return outcome(given, done);
}

CALL(feed) {
  int before = tellin_set_disposition(SIGPIPE, TELLIN_IGNORE);
  JSValue result = outcome(given, write(NUMBER(0), given->bytes, given->size));
  tellin_set_disposition(SIGPIPE, before);
  return result;
}

// An array's items as numbers, or NULL after an exception. Free the result.
static int32_t *numbers_of(JSContext *context, JSValue array, int64_t *count) {
  if (JS_GetLength(context, array, count)) return NULL;
  int32_t *numbers = *count < INT32_MAX / 16 ? calloc(*count + 1, sizeof *numbers) : NULL;
  if (!numbers) return JS_ThrowOutOfMemory(context), NULL;
  for (int index = 0; index < *count; index++) {
    JSValue item = JS_GetPropertyUint32(context, array, index);
    int failed = JS_ToInt32(context, &numbers[index], item);
    JS_FreeValue(context, item);
    if (failed) return free(numbers), NULL;
  }
  return numbers;
}

static void free_texts(char **texts) {
  for (char **text = texts; text && *text; text++) free(*text);
  free(texts);
}

// A string that can be a path or an argument, or NULL after an exception. Free the result.
static char *plain_text(JSContext *context, JSValue value) {
  size_t length;
  char *text = encode_utf8(context, value, &length);
  if (!text || strlen(text) == length) return text;
  free(text);
  return JS_ThrowTypeError(context, "the argument must be a string without null bytes"), NULL;
}

// An array's items as strings, and then NULL.
static char **texts_of(JSContext *context, JSValue array) {
  int64_t count;
  if (JS_GetLength(context, array, &count)) return NULL;
  char **texts = count < INT32_MAX / 16 ? calloc(count + 1, sizeof *texts) : NULL;
  if (!texts) return JS_ThrowOutOfMemory(context), NULL;
  for (int index = 0; index < count; index++) {
    JSValue item = JS_GetPropertyUint32(context, array, index);
    texts[index] = plain_text(context, item);
    JS_FreeValue(context, item);
    if (!texts[index]) return free_texts(texts), NULL;
  }
  return texts;
}

CALL(poll) {
  int64_t count;
  int32_t *keys = numbers_of(given->context, given->values[0], &count);
  if (!keys) return JS_EXCEPTION;
  struct pollfd *fds = calloc(count + 1, sizeof *fds);
  for (int index = 0; fds && index < count; index++) fds[index] = keys[index] < 0 ? (struct pollfd){~keys[index], POLLOUT} : (struct pollfd){keys[index], POLLIN};
  free(keys);
  if (!fds) return JS_ThrowOutOfMemory(given->context);
  bool failed = poll(fds, count, NUMBER(1) < INT_MAX ? NUMBER(1) : INT_MAX) < 0 && errno != EINTR;
  JSValue ready = failed ? outcome(given, -1) : JS_NewArray(given->context);
  for (int index = 0, found = 0; !failed && index < count; index++) {
    if (fds[index].revents) JS_SetPropertyUint32(given->context, ready, found++, JS_NewInt32(given->context, index));
  }
  free(fds);
  return ready;
}

CALL(spawn) {
  int64_t count = 0;
  char **words = texts_of(given->context, given->values[1]);
  char **environment = words ? texts_of(given->context, given->values[2]) : NULL;
  int32_t *streams = environment ? numbers_of(given->context, given->values[4], &count) : NULL;
  JSValue result = JS_EXCEPTION;
  if (streams) {
    int32_t pairs[3][2];
    if (count > LENGTH(pairs)) count = LENGTH(pairs);
    for (int index = 0; index < count; index++) pairs[index][0] = streams[index], pairs[index][1] = index;
    struct tellin_program options = {.directory = TEXT_AT(3), .directory_size = strlen(TEXT_AT(3)), .descriptors = *pairs,
                                     .descriptors_size = count * sizeof *pairs, .flags = TELLIN_CLOSE_OTHERS, .group = -1, .umask = -1};
    result = outcome(given, spawn_program(TEXT_AT(0), words, environment, options));
  }
  free_texts(words), free_texts(environment), free(streams);
  return result;
}

CALL(wait) {
  int status, pid;
  while ((pid = waitpid(NUMBER(0), &status, NUMBER(1) ? 0 : WNOHANG)) < 0 && errno == EINTR) continue;
  return pid ? outcome(given, pid < 0 ? pid : status) : JS_UNDEFINED;
}

static uint32_t arrived_signals;

static void note_signal(int number) { arrived_signals |= 1u << number; }

PLAIN(trap, signal(NUMBER(0), NUMBER(1) ? note_signal : SIG_DFL) == SIG_ERR ? -1 : 0)

CALL(signals) {
  deliver_signals();
  uint32_t arrived = arrived_signals;
  arrived_signals = 0;
  return outcome(given, arrived);
}

// A signature has a letter for each argument: `t`ext, a `n`umber, `b`ytes, `d`ata that may be text, or `.` for any value.
#define ENTRY(name, signature) {#name, signature, call_##name}
static const struct {
  const char *name, *signature;
  JSValue (*call)(struct arguments *);
} CALLS[] = {
    ENTRY(access, "tn"),  ENTRY(chdir, "t"),     ENTRY(chmod, "tn"),      ENTRY(close, "n"),    ENTRY(environment, ""),
    ENTRY(exit, "n"),     ENTRY(fchmod, "nn"),   ENTRY(feed, "nb"),       ENTRY(fstat, "n"),    ENTRY(fsync, "n"),
    ENTRY(getcwd, ""),    ENTRY(getpid, ""),     ENTRY(ftruncate, "nn"),  ENTRY(isatty, "n"),   ENTRY(kill, "nn"),
    ENTRY(link, "tt"),    ENTRY(lstat, "t"),     ENTRY(mkdir, "tn"),      ENTRY(monotonic, ""), ENTRY(open, "tnn"),
    ENTRY(pipe, ""),      ENTRY(poll, ".n"),     ENTRY(random, "b"),      ENTRY(read, "nbn"),   ENTRY(readdir, "t"),
    ENTRY(readlink, "t"), ENTRY(realpath, "t"),  ENTRY(rename, "tt"),     ENTRY(rmdir, "t"),    ENTRY(spawn, "t..t."),
    ENTRY(stat, "t"),     ENTRY(symlink, "tt"),  ENTRY(umask, "n"),       ENTRY(unlink, "t"),   ENTRY(unsupported, "t"),
    ENTRY(utimes, "t.."), ENTRY(wait, "nn"),     ENTRY(write, "ndn"),    ENTRY(setenv, "tt"),  ENTRY(signals, ""),
    ENTRY(trap, "nn"),
};

static JSValue dispatch(JSContext *context, JSValue self, int count, JSValue *values, int which) {
  struct arguments given = {context, values};
  const char *signature = CALLS[which].signature;
  bool is_sound = true;
  int array = -1;
  for (int index = 0; is_sound && signature[index]; index++) {
    char kind = signature[index];
    if (kind == 'n') is_sound = !JS_ToInt64(context, &given.number[index], values[index]);
    else if (kind == 't') is_sound = (given.text[index] = plain_text(context, values[index]));
    else if (kind == 'd' && JS_IsString(values[index])) is_sound = (given.bytes = (uint8_t *)(given.text[index] = encode_utf8(context, values[index], &given.size)));
    else if (kind != '.') array = index;
  }
  // This comes last, since converting another argument can run a script, which could detach the buffer.
  if (is_sound && array >= 0) is_sound = (given.bytes = JS_GetUint8Array(context, &given.size, values[array]));
  JSValue result = is_sound ? CALLS[which].call(&given) : JS_EXCEPTION;
  for (size_t index = 0; index < LENGTH(given.text); index++) free(given.text[index]);
  return result;
}

void add_system_calls(JSContext *context, JSValue native) {
  for (size_t index = 0; index < LENGTH(CALLS); index++) {
    JSValue function = JS_NewCFunctionMagic(context, dispatch, CALLS[index].name, strlen(CALLS[index].signature), JS_CFUNC_generic_magic, index);
    JS_SetPropertyStr(context, native, CALLS[index].name, function);
  }
}
