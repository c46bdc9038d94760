// The module `_tellin`: what the library needs of the sandbox beyond POSIX. `library/_tellin.pyi` describes it.
#include <Python.h>

#include "tellin.h"

static PyObject *number_or_error(int result) {
  if (result >= 0) return PyLong_FromLong(result);
  if (result == -EINTR) deliver_signals();
  errno = -result;
  return PyErr_SetFromErrno(PyExc_OSError);
}

static PyObject *spawn(PyObject *module, PyObject *values) {
  struct tellin_program program;
  if (!PyArg_ParseTuple(values, "y#y#y#y#y#iii", &program.file, &program.file_size, &program.arguments, &program.arguments_size,
                        &program.environment, &program.environment_size, &program.directory, &program.directory_size,
                        &program.descriptors, &program.descriptors_size, &program.flags, &program.group, &program.umask)) {
    return NULL;
  }
  return number_or_error(tellin_spawn(&program));
}

static PyObject *environment(PyObject *module, PyObject *unused) {
  extern char **environ;
  PyObject *list = PyList_New(0);
  for (char **entry = environ; list && entry && *entry; entry++) {
    PyObject *text = PyBytes_FromString(*entry);
    if (!text || PyList_Append(list, text)) Py_CLEAR(list);
    Py_XDECREF(text);
  }
  return list;
}

static PyObject *request(PyObject *module, PyObject *values) {
  const char *head, *body;
  Py_ssize_t head_size, body_size;
  long long timeout;
  if (!PyArg_ParseTuple(values, "y#y#L", &head, &head_size, &body, &body_size, &timeout)) return NULL;
  return number_or_error(tellin_request(head, head_size, body, body_size, timeout));
}

static PyObject *unsupported(PyObject *module, PyObject *message) {
  const char *text = PyUnicode_AsUTF8(message);
  if (!text) return NULL;
  tellin_unsupported(TEXT(text));
  return Py_NewRef(message);
}

static PyMethodDef functions[] = {
    {"spawn", spawn, METH_VARARGS},
    {"environment", environment, METH_NOARGS},
    {"request", request, METH_VARARGS},
    {"unsupported", unsupported, METH_O},
    {NULL},
};

PyObject *make_tellin_module(void) {
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_tellin", .m_methods = functions};
  return PyModuleDef_Init(&definition);
}
