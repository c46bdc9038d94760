// `python3`. It starts either afresh or from an image of its memory, taken after `prepare` has set up an interpreter.

// These are included for the steps of start-up that they keep private.
#include "Python/pylifecycle.c"

#include <sys/time.h>
#include <time.h>
#include <wasi/libc-environ.h>

#include "tellin.h"

#define LOCALE "C.UTF-8"
#define PAGE 65536
#define TICKS_BETWEEN_LOOKS 20000

extern char __global_base, __data_end;
extern void __wasm_call_ctors(void), _start(void);
extern PyObject *make_tellin_module(void);

// The static data from before `prepare` ran, in pages that nothing touches unless the image proves to be of no use.
static char *pristine;

int ticks_to_signals;

// The interpreter calls this from its loops.
void look_for_signals(void) {
  ticks_to_signals = TICKS_BETWEEN_LOOKS;
  deliver_signals();
}

// Stands for waiting on a condition, which no other thread will ever signal.
int wait_alone(const struct timespec *deadline) {
  struct timespec now;
  struct itimerval alarm;
  clock_gettime(CLOCK_REALTIME, &now);
  if (deadline) {
    int64_t left = (deadline->tv_sec - now.tv_sec) * 1000000000LL + deadline->tv_nsec - now.tv_nsec;
    return left <= 0 || !nanosleep(&(struct timespec){left / 1000000000, left % 1000000000}, NULL) ? ETIMEDOUT : 0;
  }
  getitimer(ITIMER_REAL, &alarm);
  if (timerisset(&alarm.it_value)) return pause(), 0;
  const char *message = "python3: waiting for a lock or an event is not supported, as there is no other thread to end the wait";
  tellin_unsupported(TEXT(message));
  PyGILState_Ensure();
  flush_std_files();
  fprintf(stderr, "%s\n", message);
  _Py_DumpTraceback(STDERR_FILENO, _PyThreadState_GET());
  exit(2);
}

static void require(bool holds) {
  if (holds) return;
  PyErr_Print();
  exit(1);
}

static void call(const char *module_name, const char *function) {
  PyObject *module = PyImport_ImportModule(module_name);
  PyObject *result = module ? PyObject_CallMethod(module, function, NULL) : NULL;
  require(result);
  Py_DECREF(result);
  Py_DECREF(module);
}

// Does the part of start-up that is the same for every run. Strings keep their hashes, so the image has a fixed seed.
__attribute__((export_name("wizer.initialize"))) void prepare(void) {
  size_t size = &__data_end - &__global_base;
  char *copy = (char *)(__builtin_wasm_memory_grow(0, size / PAGE + 1) * PAGE);
  pristine = memcpy(copy, &__global_base, size);
  __wasm_call_ctors();
  clearenv();
  setenv("LC_ALL", LOCALE, true);
  PyImport_AppendInittab("_tellin", make_tellin_module);

  PyConfig config;
  PyConfig_InitPythonConfig(&config);
  config.site_import = config.install_signal_handlers = config.configure_c_stdio = config.write_bytecode = 0;
  config.use_hash_seed = 1;
  PyConfig_SetBytesString(&config, &config.executable, "/usr/bin/python3");
  PyStatus status = Py_InitializeFromConfig(&config);
  if (PyStatus_Exception(status)) Py_ExitStatusException(status);
  PyConfig_Clear(&config);
  require(PyImport_ImportModule("site"));
  const char *streams[] = {"stdin", "stdout", "stderr", "__stdin__", "__stdout__", "__stderr__"};
  for (size_t index = 0; index < Py_ARRAY_LENGTH(streams); index++) PySys_SetObject(streams[index], Py_None);
  _PyPathConfig_ClearGlobal();
  _Py_ClearArgcArgv();
  _PyRuntime.preconfig.use_environment = 1;
  PyGC_Collect();
}

static bool is_set(const char *name, const char *value) { return getenv(name) && !strcmp(getenv(name), value); }

// Whether the environment leaves alone what is decided before the command line is read.
static bool environment_suits_image(void) {
  const char *names[] = {"PYTHONMALLOC", "PYTHONUTF8", "PYTHONCOERCECLOCALE", "PYTHONDEVMODE",
                         "PYTHONHOME", "PYTHONPLATLIBDIR", "PYTHONIOENCODING"};
  for (size_t index = 0; index < Py_ARRAY_LENGTH(names); index++) {
    if (getenv(names[index])) return false;
  }
  return is_set("LC_ALL", LOCALE) && (!getenv("PYTHONHASHSEED") || is_set("PYTHONHASHSEED", "0"));
}

static bool config_suits_image(const PyConfig *config, int argc, char **argv) {
  // -R leaves no trace in the configuration.
  for (int index = 1; index < argc && argv[index][0] == '-'; index++) {
    if (strchr(argv[index], 'R')) return false;
    // The value of -W may be the next word, which does not end the options.
    const char *warning = strchr(argv[index], 'W');
    index += (warning && !warning[1]) || !strcmp(argv[index], "--check-hash-based-pycs");
  }
  return config->site_import && !config->xoptions.length && !config->verbose && !config->import_time && !config->tracemalloc &&
         !config->faulthandler && config->use_frozen_modules && !config->malloc_stats;
}

static void renew_environment(void) {
  PyObject *posix = PyImport_ImportModule("posix"), *variables = PyObject_GetAttrString(posix, "environ");
  PyDict_Clear(variables);
  for (char **entry = environ; *entry; entry++) {
    const char *sign = strchr(*entry, '=');
    if (!sign) continue;
    PyObject *name = PyBytes_FromStringAndSize(*entry, sign - *entry), *value = PyBytes_FromString(sign + 1);
    require(name && value && PyDict_SetDefault(variables, name, value));
    Py_DECREF(name);
    Py_DECREF(value);
  }
  Py_DECREF(variables);
  Py_DECREF(posix);
  if (!is_set("TZ", "UTC")) call("time", "tzset");
}

// Does the rest of start-up, in the order of `init_interp_main`. Gives false, with nothing done, if the image cannot serve.
static bool resume(int argc, char **argv) {
  if (!environment_suits_image()) return false;
  PyThreadState *thread = _PyThreadState_GET();
  PyConfig config;
  PyConfig_InitPythonConfig(&config);
  PyConfig_SetString(&config, &config.filesystem_encoding, L"utf-8");
  PyConfig_SetString(&config, &config.stdio_encoding, L"utf-8");
  config.use_hash_seed = 1;
  // These would be taken from the image's own start.
  _PyRuntime.preconfig.isolated = _PyRuntime.preconfig.dev_mode = 0;
  PyStatus status = PyConfig_SetBytesArgv(&config, argc, argv);
  if (!PyStatus_Exception(status)) status = PyConfig_Read(&config);
  if (PyStatus_IsExit(status)) exit(status.exitcode);
  if (PyStatus_Exception(status) || !config_suits_image(&config, argc, argv)) return false;

  renew_environment();
  require(!_PyInterpreterState_SetConfig(&config));
  PyConfig_Clear(&config);
  require(!_PySignal_Init(true));
  status = init_sys_streams(thread);
  if (PyStatus_Exception(status)) Py_ExitStatusException(status);
  if (thread->interp->config.warnoptions.length) require(PyImport_ImportModule("warnings"));
  call("site", "main");
  return true;
}

int main(int argc, char **argv) {
  if (!pristine) {
    PyImport_AppendInittab("_tellin", make_tellin_module);
    return Py_BytesMain(argc, argv);
  }
  if (resume(argc, argv)) return Py_RunMain();
  memcpy(&__global_base, pristine, &__data_end - &__global_base);
  _start();
  _Exit(0);
}
