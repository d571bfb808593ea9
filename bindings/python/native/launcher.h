/* The object that function[grid, block] gives. It lives for one launch, so it is reused, and is
 * called by vectorcall, which needs no tuple. A Cython class can do neither in the stable ABI. */
#pragma once

#include <Python.h>
#include <structmember.h>

#include "kerna/kerna.h"

/* In the stable ABI from Python 3.12 on, and the same in 3.11. */
#define HAVE_VECTORCALL (1UL << 11)
#define ARGUMENT_COUNT(flagged) ((Py_ssize_t)((flagged) & (SIZE_MAX >> 1)))
typedef PyObject* (*Vectorcall)(PyObject*, PyObject**, size_t, PyObject*);

typedef struct {
  PyObject ob_base;
  Vectorcall call;
  PyObject* function;
  PyObject* stream; /* Null for the default. */
  int counts_threads;
  kerna_launch_config config;
} Launcher;

static PyTypeObject* launcher_type;
static Vectorcall launcher_call;
static Launcher* spare_launcher;

/* The caller sets the grid, the block and their number of dimensions. */
static inline PyObject* new_launcher(PyObject* function) {
  Launcher* launcher = spare_launcher ? spare_launcher : PyObject_Malloc(sizeof(Launcher));
  if (!launcher) return PyErr_NoMemory();
  spare_launcher = NULL;
  *launcher = (Launcher){.call = launcher_call, .function = function};
  launcher->config.struct_size = sizeof launcher->config;
  Py_INCREF(function);
  return PyObject_Init(&launcher->ob_base, launcher_type);
}

static void delete_launcher(Launcher* launcher) {
  Py_DECREF(launcher->function);
  Py_XDECREF(launcher->stream);
  if (spare_launcher) PyObject_Free(spare_launcher);
  spare_launcher = launcher;
  Py_DECREF(launcher_type);
}

/* Only an explicit __call__ comes here. Calling the object itself takes the vectorcall. */
static PyObject* call_launcher(PyObject* launcher, PyObject* values, PyObject* keywords) {
  return PyObject_Call(launcher, values, keywords);
}

static PyObject* make_launcher_type(Vectorcall call) {
  static PyMemberDef members[] = {
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(Launcher, call), READONLY}, {NULL}};
  static PyType_Slot slots[] = {
      {Py_tp_doc, "A kernel with its grid, block and stream. Calling it launches the kernel."},
      {Py_tp_members, members},
      {Py_tp_call, call_launcher},
      {Py_tp_dealloc, delete_launcher},
      {0, NULL}};
  static PyType_Spec spec = {"kerna._native.Launcher", sizeof(Launcher), 0,
                             Py_TPFLAGS_DEFAULT | HAVE_VECTORCALL | Py_TPFLAGS_IMMUTABLETYPE |
                                 Py_TPFLAGS_DISALLOW_INSTANTIATION,
                             slots};
  launcher_call = call;
  launcher_type = (PyTypeObject*)PyType_FromSpec(&spec);
  Py_XINCREF((PyObject*)launcher_type);
  return (PyObject*)launcher_type;
}
