// Children, and who this process is.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "private.h"

extern char **environ;

static char *join(char *const list[], size_t *size) {
  *size = 0;
  for (char *const *item = list; item && *item; item++) *size += strlen(*item) + 1;
  char *joined = malloc(*size + 1), *end = joined;
  for (; joined && list && *list; list++) end = stpcpy(end, *list) + 1;
  return joined;
}

static int start(bool replaces, const char *file, char *const arguments[], char *const environment[], struct tellin_program program) {
  program.file = file, program.file_size = strlen(file);
  program.arguments = join(arguments, &program.arguments_size);
  program.environment = join(environment, &program.environment_size);
  int result = !program.arguments || !program.environment ? -ENOMEM : replaces ? tellin_execute(&program) : tellin_spawn(&program);
  free((char *)program.arguments);
  free((char *)program.environment);
  return checked(result);
}

int spawn_program(const char *file, char *const arguments[], char *const environment[], struct tellin_program options) {
  return start(false, file, arguments, environment, options);
}

int execve(const char *file, char *const arguments[], char *const environment[]) {
  int status = start(true, file, arguments, environment, (struct tellin_program){});
  if (status >= 0) _Exit(status);
  return -1;
}
int execv(const char *file, char *const arguments[]) { return execve(file, arguments, environ); }

pid_t waitpid(pid_t pid, int *status, int options) {
  int result = tellin_wait(pid, status ?: &(int){0}, options & WNOHANG ? 0 : before_alarm(FOREVER));
  if (options & WNOHANG && (result == -ETIMEDOUT || result == -EINTR)) return deliver_signals(), 0;
  return checked(after_blocking(result));
}
pid_t wait(int *status) { return waitpid(-1, status, 0); }

static int start_shell(const char *command, const int32_t *pair) {
  struct tellin_program options = {.descriptors = pair, .descriptors_size = pair ? 2 * sizeof *pair : 0, .group = -1, .umask = -1};
  return spawn_program("/bin/sh", (char *[]){"sh", "-c", (char *)command, NULL}, environ, options);
}

static int finish(int pid) {
  int status = -1;
  while (pid >= 0 && waitpid(pid, &status, 0) < 0 && errno == EINTR) continue;
  return status;
}

int system(const char *command) { return command ? finish(start_shell(command, NULL)) : 1; }

static struct piped_child {
  FILE *stream;
  int pid;
  struct piped_child *next;
} *piped_children;

FILE *popen(const char *command, const char *mode) {
  int fds[2], theirs = *mode == 'r';
  struct piped_child *child = malloc(sizeof *child);
  if (!child || pipe2(fds, O_CLOEXEC)) return free(child), NULL;
  int pid = start_shell(command, (int32_t[]){fds[theirs], theirs});
  close(fds[theirs]);
  FILE *stream = pid < 0 ? NULL : fdopen(fds[!theirs], mode);
  if (!stream) return close(fds[!theirs]), free(child), NULL;
  *child = (struct piped_child){stream, pid, piped_children};
  piped_children = child;
  return stream;
}

int pclose(FILE *stream) {
  struct piped_child **link = &piped_children;
  while (*link && (*link)->stream != stream) link = &(*link)->next;
  if (!*link) return checked(-ECHILD);
  struct piped_child child = **link;
  free(*link);
  *link = child.next;
  fclose(stream);
  return finish(child.pid);
}

pid_t getpid(void) { return tellin_identity(TELLIN_PID, 0); }
pid_t getppid(void) { return tellin_identity(TELLIN_PARENT, 0); }
pid_t getpgid(pid_t pid) { return checked(tellin_identity(TELLIN_GROUP, pid)); }
pid_t getpgrp(void) { return getpgid(0); }
uid_t getuid(void) { return tellin_identity(TELLIN_USER, 0); }
uid_t geteuid(void) { return getuid(); }
gid_t getgid(void) { return tellin_identity(TELLIN_USER_GROUP, 0); }
gid_t getegid(void) { return getgid(); }

int getgroups(int room, gid_t groups[]) {
  if (room) groups[0] = getgid();
  return 1;
}

int gethostname(char *into, size_t room) {
  int size = tellin_host_name(into, room);
  if (size >= room) return checked(-ENAMETOOLONG);
  return into[size] = 0;
}

int uname(struct utsname *into) {
  *into = (struct utsname){.sysname = "wasi", .release = "0.0.0", .version = "0.0.0", .machine = "wasm32"};
  return gethostname(into->nodename, sizeof into->nodename);
}
