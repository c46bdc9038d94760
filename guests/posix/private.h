// Shared between the files of this library.
#pragma once
#include <errno.h>

#include "tellin.h"

#define SECOND 1000000000LL
#define FOREVER (-1)

// Turns the result of an import into that of a C function.
static inline int64_t checked(int64_t result) { return result < 0 ? (errno = -result, -1) : result; }

int64_t monotonic_now(void);
// A timeout, cut short if the alarm comes first.
int64_t before_alarm(int64_t timeout);
// The result of a call that may have blocked, which becomes EINTR if a signal or the alarm ended it.
int after_blocking(int result);
// Keeps O_NONBLOCK, which here belongs to a descriptor and not to its description. Gives `checked(fd)`.
int opened(int fd, int flags);
