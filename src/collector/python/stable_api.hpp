// The part of Python's stable ABI that the collector calls. Every call needs the GIL.
#pragma once

#include <sys/types.h>

#include <cstdint>

#include "collector/python/look_up.hpp"

namespace uvmprof::collector::python {

struct Object;

// A PyMethodDef.
struct Method {
  const char* name;
  Object* (*function)(Object* self, Object* const* values, ssize_t positional, Object* keywords);
  int flags = 0x82;  // METH_FASTCALL | METH_KEYWORDS
  const char* documentation = nullptr;
};

inline struct Api {
  Object* none;
  void (*add_reference)(Object*);
  void (*drop_reference)(Object*);
  Object* (*new_function)(const Method*, Object* self, Object* module);
  Object* (*system_object)(const char*);
  Object* (*attribute)(Object*, const char*);
  Object* (*call_method)(Object*, const char* name, const char* format, ...);
  ssize_t (*tuple_size)(Object*);
  Object* (*tuple_item)(Object*, ssize_t);
  int (*compare)(Object*, const char*);
  uint64_t (*to_number)(Object*);
  void (*clear_error)();
} api;

inline bool find_api() {
  return look_up(api.none, "_Py_NoneStruct") && look_up(api.add_reference, "Py_IncRef") &&
         look_up(api.drop_reference, "Py_DecRef") && look_up(api.new_function, "PyCFunction_NewEx") &&
         look_up(api.system_object, "PySys_GetObject") && look_up(api.attribute, "PyObject_GetAttrString") &&
         look_up(api.call_method, "PyObject_CallMethod") && look_up(api.tuple_size, "PyTuple_Size") &&
         look_up(api.tuple_item, "PyTuple_GetItem") &&
         look_up(api.compare, "PyUnicode_CompareWithASCIIString") &&
         look_up(api.to_number, "PyLong_AsUnsignedLongLong") && look_up(api.clear_error, "PyErr_Clear");
}

inline Object* new_reference(Object* object) {
  api.add_reference(object);
  return object;
}

}  // namespace uvmprof::collector::python
