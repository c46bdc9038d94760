# CPython's source in source/, and in native/ the interpreter that its build runs.
# archives: cpython native-python

mkdir source native
tar -xJf "$(archive cpython)" -C source --strip-components=1
unzip -p "$(archive native-python)" 'pkg-*' | zstd -dc | tar -xf - -C native
cd source

# The interpreter has hooks for a platform on which it must look for signals by itself. See python/main.c.
amend Include/internal/pycore_emscripten_signal.h \
  's/^#define _Py_CHECK_EMSCRIPTEN_SIGNALS(_PERIODICALLY)?\(\)$/& do { extern int ticks_to_signals; extern void look_for_signals(void); if (__builtin_expect(--ticks_to_signals < 0, 0)) look_for_signals(); } while (0)/'
# A listing has no inode numbers, so the rare caller that wants one asks for it.
amend Modules/posixmodule.c \
  's/return PyLong_FromUnsignedLongLong\(self->d_ino\);/{ PyObject *found = DirEntry_fetch_stat(PyType_GetModule(Py_TYPE(self)), self, 0); if (found) Py_SETREF(found, PyObject_GetAttrString(found, "st_ino")); return found; }/'
# With one thread, waiting on a condition would spin.
amend Python/thread_pthread_stubs.h '
  /^pthread_cond_wait/,/^}/ s/return 0;/extern int wait_alone(const struct timespec *); return wait_alone(NULL);/
  /^pthread_cond_timedwait/,/^}/ s/return 0;/extern int wait_alone(const struct timespec *); return wait_alone(abstime);/'
# Packages go under /usr/local, which is on the path even before it has any, or under the user's home.
amend Lib/site.py 's|^PREFIXES = .*|PREFIXES = ["/usr/local"]|; s/if os.path.isdir\(sitedir\):/if sitedir:/; s/"wasi", //'
