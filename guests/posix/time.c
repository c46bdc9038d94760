// Sleeping, processor time, time zones and the formats of dates.
#include <ctype.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/times.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

#include "private.h"

#define DAY 86400
#define ZONE_NAMES 64

static int64_t read_clock(__wasi_clockid_t clock) {
  __wasi_timestamp_t now = 0;
  return __wasi_clock_time_get(clock, 1, &now) ? 0 : now;
}

int64_t monotonic_now(void) { return read_clock(__WASI_CLOCKID_MONOTONIC); }

int nanosleep(const struct timespec *time, struct timespec *left) {
  if (time->tv_sec < 0 || time->tv_nsec < 0 || time->tv_nsec >= SECOND) return checked(-EINVAL);
  int64_t timeout = time->tv_sec < INT32_MAX ? time->tv_sec * SECOND + time->tv_nsec : INT32_MAX * SECOND, began = monotonic_now();
  int result = after_blocking(tellin_poll(NULL, 0, before_alarm(timeout)));
  if (result == -ETIMEDOUT) return 0;
  timeout -= monotonic_now() - began;
  if (left) *left = timeout > 0 ? (struct timespec){timeout / SECOND, timeout % SECOND} : (struct timespec){};
  return checked(result);
}
int usleep(useconds_t time) { return nanosleep(&(struct timespec){time / 1000000, time % 1000000 * 1000}, NULL); }
unsigned sleep(unsigned seconds) { return nanosleep(&(struct timespec){seconds}, NULL) ? seconds : 0; }

clock_t clock(void) { return read_clock(__WASI_CLOCKID_PROCESS_CPUTIME_ID); }

clock_t times(struct tms *into) {
  int64_t tick = SECOND / sysconf(_SC_CLK_TCK);
  *into = (struct tms){.tms_utime = clock() / tick};
  return monotonic_now() / tick;
}

int getrusage(int who, struct rusage *into) {
  int64_t time = who == RUSAGE_SELF ? clock() : 0;
  *into = (struct rusage){.ru_utime = {time / SECOND, time % SECOND / 1000}};
  return 0;
}

// TZ is read at every use.
void tzset(void) {}

static struct tellin_zone zone_at(int64_t seconds) {
  const char *description = getenv("TZ") ?: "UTC";
  struct tellin_zone zone = {.name = "UTC"};
  if (strcmp(description, "UTC")) tellin_zone(TEXT(description), seconds, &zone);
  return zone;
}

// A `struct tm` points at its zone's name, which must therefore last.
static const char *lasting(const struct tellin_zone *zone) {
  static char names[ZONE_NAMES][sizeof zone->name];
  static unsigned count;
  for (int index = 0; index < ZONE_NAMES; index++) {
    if (!strcmp(names[index], zone->name)) return names[index];
  }
  return strcpy(names[count++ % ZONE_NAMES], zone->name);
}

// The three names below are the ones through which musl's calendar functions ask about the zone.
const char __utc[] = "UTC";

const char *__tm_to_tzname(const struct tm *time) { return time->__tm_zone ?: lasting((struct tellin_zone[]){zone_at(timegm((struct tm[]){*time}))}); }

void __secs_to_zone(long long seconds, int is_local, int *is_summer, int *offset, long *other_offset, const char **name) {
  struct tellin_zone zone = zone_at(is_local ? seconds - DAY : seconds);
  if (is_local) {
    // The offset from before a change holds for the local times that the change skips or repeats.
    struct tellin_zone guessed = zone_at(seconds - zone.offset);
    if (guessed.offset == zone.offset || zone_at(seconds - guessed.offset).offset == guessed.offset) zone = guessed;
  }
  *is_summer = zone.is_summer, *offset = zone.offset, *name = lasting(&zone);
  if (!other_offset) return;
  *other_offset = zone.offset;
  for (int months = -6; months <= 6; months += 3) {
    struct tellin_zone other = zone_at(seconds + months * 30LL * DAY);
    if (other.is_summer != zone.is_summer) *other_offset = other.offset;
  }
}

// musl gives nothing at all for a format with one of glibc's additions, so each directive is put to it alone.
size_t wcsftime(wchar_t *restrict into, size_t room, const wchar_t *restrict format, const struct tm *restrict time) {
  size_t used = 0;
  while (*format && used < room) {
    if (*format != '%') {
      into[used++] = *format++;
      continue;
    }
    char directive[4] = "%", text[128], pad = 0;
    const wchar_t *start = format++;
    bool is_upper = false, is_swapped = false;
    for (; *format && wcschr(L"-_0^#", *format); format++) {
      if (*format == '^') is_upper = true;
      else if (*format == '#') is_swapped = true;
      else pad = *format;
    }
    size_t width = *format >= '1' && *format <= '9' ? wcstoul(format, (wchar_t **)&format, 10) : 0;
    if (*format == 'E' || *format == 'O') format++;
    wchar_t letter = *format ? *format++ : 0;
    bool is_lower = letter == 'P' || (is_swapped && (letter == 'p' || letter == 'Z'));
    if (!pad) pad = letter == 'k' || letter == 'l' ? '_' : letter == 'Y' || letter == 'G' ? '-' : 0;
    directive[1] = pad;
    directive[pad ? 2 : 1] = letter == 'k' ? 'H' : letter == 'l' ? 'I' : letter == 'P' ? 'p' : letter < 128 ? letter : '?';
    size_t length = letter ? strftime(text, sizeof text, directive, time) : 0;
    if (!length && letter != 'Z' && letter != 'z') {
      while (start < format && used < room) into[used++] = *start++;
      continue;
    }
    for (; width > length && used < room; width--) into[used++] = pad != '_' && isdigit(*text) ? '0' : ' ';
    for (size_t index = 0; index < length && used < room; index++) {
      into[used++] = is_lower ? tolower(text[index]) : is_upper || is_swapped ? toupper(text[index]) : text[index];
    }
  }
  if (used == room) return 0;
  into[used] = 0;
  return used;
}
