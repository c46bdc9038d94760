// What POSIX has and WASI's headers leave out. The standard headers include this, so a change rebuilds everything.
#pragma once
#define __NEED_FILE
#define __NEED_gid_t
#define __NEED_mode_t
#define __NEED_pid_t
#define __NEED_uid_t
#include <bits/alltypes.h>
#include <__struct_timeval.h>

#define ITIMER_REAL 0
struct itimerval {
  struct timeval it_interval, it_value;
};

unsigned alarm(unsigned);
int chown(const char *, uid_t, gid_t);
int dup(int);
int dup2(int, int);
int dup3(int, int, int);
int execv(const char *, char *const[]);
int execve(const char *, char *const[], char *const[]);
int fchdir(int);
int fchown(int, uid_t, gid_t);
int fchownat(int, const char *, uid_t, gid_t, int);
gid_t getegid(void);
uid_t geteuid(void);
gid_t getgid(void);
int getgroups(int, gid_t[]);
int getitimer(int, struct itimerval *);
pid_t getpgid(pid_t);
pid_t getpgrp(void);
pid_t getppid(void);
uid_t getuid(void);
int kill(pid_t, int);
int killpg(pid_t, int);
int lchown(const char *, uid_t, gid_t);
int mkfifo(const char *, mode_t);
int mkfifoat(int, const char *, mode_t);
int pause(void);
int pclose(FILE *);
int pipe(int[2]);
int pipe2(int[2], int);
FILE *popen(const char *, const char *);
int setitimer(int, const struct itimerval *restrict, struct itimerval *restrict);
int system(const char *);
void tzset(void);
mode_t umask(mode_t);
