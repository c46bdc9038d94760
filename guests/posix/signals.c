// Signals and the alarm. Nothing interrupts WebAssembly, so handlers run only in `deliver_signals`.
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

#include "private.h"

static void (*handlers[_NSIG])(int);
// On the monotonic clock, or 0.
static int64_t alarm_time, alarm_interval;

void __SIG_IGN(int number) {}
void __SIG_ERR(int number) { abort(); }

void (*signal(int number, void (*handler)(int)))(int) {
  if (number < 1 || number >= _NSIG || number == SIGKILL || number == SIGSTOP) return errno = EINVAL, SIG_ERR;
  int before = tellin_set_disposition(number, handler == SIG_DFL ? TELLIN_DEFAULT : handler == SIG_IGN ? TELLIN_IGNORE : TELLIN_CATCH);
  void (*previous)(int) = before == TELLIN_CATCH ? handlers[number] : before == TELLIN_IGNORE ? SIG_IGN : SIG_DFL;
  handlers[number] = handler;
  return previous;
}

static bool ring_alarm(void) {
  int64_t now = alarm_time ? monotonic_now() : 0;
  if (!alarm_time || now < alarm_time) return false;
  alarm_time = alarm_interval ? now + alarm_interval : 0;
  tellin_kill(getpid(), SIGALRM);
  return true;
}

void deliver_signals(void) {
  ring_alarm();
  for (int number; (number = tellin_take_signal()) > 0;) {
    if (number < _NSIG && handlers[number]) handlers[number](number);
  }
}

int64_t before_alarm(int64_t timeout) {
  if (!alarm_time) return timeout;
  int64_t left = alarm_time - monotonic_now();
  return timeout >= 0 && timeout < left ? timeout : left < 0 ? 0 : left;
}

int after_blocking(int result) {
  if (result == -ETIMEDOUT && ring_alarm()) result = -EINTR;
  if (result == -EINTR) deliver_signals();
  return result;
}

int kill(pid_t pid, int number) {
  int result = tellin_kill(pid, number);
  deliver_signals();
  return checked(result);
}
int killpg(pid_t group, int number) { return group < 0 ? checked(-EINVAL) : kill(-group, number); }
int raise(int number) { return kill(getpid(), number); }
int pause(void) { return checked(after_blocking(tellin_poll(NULL, 0, before_alarm(FOREVER)))); }

_Noreturn void abort(void) {
  signal(SIGABRT, SIG_DFL);
  raise(SIGABRT);
  __builtin_trap();
}

static struct timeval to_timeval(int64_t time) { return (struct timeval){time / SECOND, time % SECOND / 1000}; }
static int64_t from_timeval(struct timeval time) { return time.tv_sec * SECOND + time.tv_usec * 1000; }

int getitimer(int which, struct itimerval *into) {
  if (which != ITIMER_REAL) return checked(-EINVAL);
  *into = (struct itimerval){to_timeval(alarm_interval), to_timeval(alarm_time ? before_alarm(FOREVER) : 0)};
  return 0;
}

int setitimer(int which, const struct itimerval *restrict wanted, struct itimerval *restrict before) {
  int64_t delay = from_timeval(wanted->it_value);
  if (delay < 0) return checked(-EINVAL);
  if (getitimer(which, before ?: &(struct itimerval){})) return -1;
  alarm_time = delay ? monotonic_now() + delay : 0;
  alarm_interval = from_timeval(wanted->it_interval);
  return 0;
}

unsigned alarm(unsigned seconds) {
  struct itimerval before;
  setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {seconds}}, &before);
  return before.it_value.tv_sec + !!before.it_value.tv_usec;
}
