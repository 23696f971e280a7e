// The calls that Python makes for every array, without ctypes. Each function stands in for its
// namesake in mxnet/_compat/ctypes_calls.py, and leaves anything unusual to it.
#include <Python.h>
#include <mxnet/c_api.h>

#include <cstring>
#include <utility>

namespace {

// Owns one reference.
class Object {
 public:
  explicit Object(PyObject* object = nullptr) : object_(object) {}
  Object(const Object&) = delete;
  ~Object() { Py_DecRef(object_); }

  operator PyObject*() const { return object_; }
  void reset(PyObject* object) { Py_DecRef(std::exchange(object_, object)); }
  PyObject* release() { return std::exchange(object_, nullptr); }

 private:
  PyObject* object_;
};

constexpr Py_ssize_t kMostArguments = 24;

// Set by `attach`, and never released.
struct {
  decltype(&MXImperativeInvokeEx) invoke;
  decltype(&MXNDArrayFree) free;
  decltype(&MXNDArrayWaitToRead) wait;
  decltype(&MXNDArrayGetShapeEx) shape;
  decltype(&MXNDArrayGetDType) type;
  decltype(&MXNDArrayGetContext) device;
} engine;
struct {
  PyObject *invoke, *free, *wait, *shape, *type_code, *device;
  PyObject *check_call, *to_text, *require_code, *wrap, *own_handle, *freed;
} python;
struct {
  PyObject *handle, *value, *writable, *nothing;
} constant;

// Of dense arrays of mx.nd and of mx.np, once each has been seen.
PyObject* dense_classes[2];

PyObject* none() {
  Py_IncRef(Py_None);
  return Py_None;
}

template <class... Arguments>
PyObject* call(PyObject* function, const Arguments&... arguments) {
  return PyObject_CallFunctionObjArgs(function, static_cast<PyObject*>(arguments)..., nullptr);
}

// Raises the engine's error, unless `status` is 0.
bool succeeded(int status) {
  if (status != 0) Py_DecRef(PyObject_CallFunction(python.check_call, "i", status));
  return status == 0;
}

template <class Body>
bool succeeds_without_gil(const Body& body) {
  PyThreadState* thread = PyEval_SaveThread();
  const int status = body();
  PyEval_RestoreThread(thread);
  return succeeded(status);
}

// Null, with no exception set, if there is no address to be had.
void* address_in(PyObject* handle) {
  const Object value(handle ? PyObject_GetAttr(handle, constant.value) : nullptr);
  void* address = value ? PyLong_AsVoidPtr(value) : nullptr;
  if (!address) PyErr_Clear();
  return address;
}

void* address_of(PyObject* array) {
  return address_in(Object(PyObject_GetAttr(array, constant.handle)));
}

PyObject* new_array(void* address, int storage, bool is_numpy) {
  const Object number(PyLong_FromVoidPtr(address));
  const Object handle(number ? call(python.own_handle, number) : nullptr);
  if (!handle) return nullptr;
  PyObject*& dense_class = dense_classes[is_numpy];
  if (storage != 0 || !dense_class) {
    PyObject* array = PyObject_CallFunction(python.wrap, "Oii", +handle, storage, is_numpy);
    if (array && storage == 0) dense_class = PyObject_Type(array);
    return array;
  }
  const auto create = reinterpret_cast<newfunc>(PyType_GetSlot(&PyBaseObject_Type, Py_tp_new));
  Object array(create(reinterpret_cast<PyTypeObject*>(dense_class), constant.nothing, nullptr));
  const bool is_made = array && PyObject_SetAttr(array, constant.handle, handle) == 0 &&
                       PyObject_SetAttr(array, constant.writable, Py_True) == 0;
  return is_made ? array.release() : nullptr;
}

// `kept` owns the text. Null if an exception is set.
const char* text_of(PyObject* value, Object& kept) {
  kept.reset(PyObject_Str(value));
  const char* text = kept ? PyUnicode_AsUTF8AndSize(kept, nullptr) : nullptr;
  if (!text || !std::strstr(text, "np.")) return text;
  kept.reset(call(python.to_text, value));
  return kept ? PyUnicode_AsUTF8AndSize(kept, nullptr) : nullptr;
}

// -1 for anything but a short list.
Py_ssize_t short_length(PyObject* list) {
  return PyList_CheckExact(list) && PyList_Size(list) <= kMostArguments ? PyList_Size(list) : -1;
}

PyObject* new_arrays(int count, void* const* addresses, const int* storage, bool is_numpy) {
  // Making an object may run a finalizer, whose calls would overwrite the engine's lists.
  const Object found(PyBytes_FromStringAndSize(reinterpret_cast<const char*>(addresses),
                                               count * sizeof(*addresses)));
  const Object kinds(
      PyBytes_FromStringAndSize(reinterpret_cast<const char*>(storage), count * sizeof(*storage)));
  Object list(found && kinds ? PyList_New(count) : nullptr);
  for (int i = 0; list && i < count; ++i) {
    PyObject* array = new_array(reinterpret_cast<void**>(PyBytes_AsString(found))[i],
                                reinterpret_cast<int*>(PyBytes_AsString(kinds))[i], is_numpy);
    if (!array || PyList_SetItem(list, i, array) != 0) return nullptr;
  }
  return list.release();
}

PyObject* invoke(PyObject*, PyObject* const* given, Py_ssize_t count) {
  if (count != 7) return PyErr_Format(PyExc_TypeError, "invoke takes 7 arguments, not %zd", count);
  const auto in_python = [&] {
    return call(python.invoke, given[0], given[1], given[2], given[3], given[4], given[5],
                given[6]);
  };
  PyObject *arrays = given[1], *keys = given[2], *values = given[3], *out = given[4];
  const Py_ssize_t input_count = short_length(arrays), keywords = short_length(keys);
  void* target = out == Py_None ? nullptr : address_of(out);
  if (input_count < 0 || keywords < 0 || short_length(values) != keywords ||
      (out != Py_None && !target)) {
    return in_python();
  }
  void* inputs[kMostArguments];
  for (Py_ssize_t i = 0; i < input_count; ++i) {
    if (!(inputs[i] = address_of(PyList_GetItem(arrays, i)))) return in_python();
  }
  const char *names[kMostArguments], *texts[kMostArguments];
  Object kept[kMostArguments];
  for (Py_ssize_t i = 0; i < keywords; ++i) {
    PyObject* value = PyList_GetItem(values, i);
    if (!(names[i] = PyUnicode_AsUTF8AndSize(PyList_GetItem(keys, i), nullptr))) return nullptr;
    if (std::strcmp(names[i], "ctx") == 0 && !Object(call(python.require_code, value))) {
      return nullptr;
    }
    if (!(texts[i] = text_of(value, kept[i]))) return nullptr;
  }
  void* op = PyLong_AsVoidPtr(given[0]);
  if (!op) return PyErr_Occurred() ? nullptr : in_python();

  int output_count = target ? 1 : 0;
  void** outputs = target ? &target : nullptr;
  const int* storage;
  if (!succeeds_without_gil([&] {
        return engine.invoke(op, input_count, inputs, &output_count, &outputs, keywords, names,
                             texts, &storage);
      })) {
    return nullptr;
  }
  if (target) return Py_IncRef(out), out;
  const bool is_numpy = PyObject_IsTrue(given[5]), gives_list = PyObject_IsTrue(given[6]);
  return output_count == 1 && !gives_list ? new_array(outputs[0], storage[0], is_numpy)
                                          : new_arrays(output_count, outputs, storage, is_numpy);
}

// A method, so that it can be `__del__` itself.
PyObject* free_array(PyObject* array, PyObject*) {
  const Object handle(PyObject_GetAttr(array, constant.handle));
  void* address = address_in(handle);
  if (!address || reinterpret_cast<PyObject*>(Py_TYPE(+handle)) != python.own_handle) {
    return call(python.free, array);
  }
  if (PyObject_SetAttr(array, constant.handle, python.freed) != 0) return nullptr;
  return succeeds_without_gil([&] { return engine.free(address); }) ? none() : nullptr;
}

PyObject* wait_for(PyObject*, PyObject* array) {
  void* address = address_of(array);
  if (!address) return call(python.wait, array);
  return succeeds_without_gil([&] { return engine.wait(address); }) ? none() : nullptr;
}

PyObject* shape_of(PyObject*, PyObject* array) {
  void* address = address_of(array);
  if (!address) return call(python.shape, array);
  int ndim;
  const int* found;
  if (!succeeded(engine.shape(address, &ndim, &found))) return nullptr;
  if (ndim < 0 || ndim > kMostArguments) return call(python.shape, array);
  int lengths[kMostArguments];
  for (int axis = 0; axis < ndim; ++axis) lengths[axis] = found[axis];
  Object shape(PyTuple_New(ndim));
  for (int axis = 0; shape && axis < ndim; ++axis) {
    PyObject* length = PyLong_FromLong(lengths[axis]);
    if (!length || PyTuple_SetItem(shape, axis, length) != 0) return nullptr;
  }
  return shape.release();
}

PyObject* type_code_of(PyObject*, PyObject* array) {
  void* address = address_of(array);
  if (!address) return call(python.type_code, array);
  int code;
  return succeeded(engine.type(address, &code)) ? PyLong_FromLong(code) : nullptr;
}

PyObject* device_of(PyObject*, PyObject* array) {
  void* address = address_of(array);
  if (!address) return call(python.device, array);
  int kind, number;
  return succeeded(engine.device(address, &kind, &number)) ? Py_BuildValue("ii", kind, number)
                                                           : nullptr;
}

PyObject* attach(PyObject*, PyObject* module) {
  const auto find = [&](PyObject*& place, const char* name) {
    return (place = PyObject_GetAttrString(module, name)) != nullptr;
  };
  const auto locate = [&](auto& place, const char* name) {
    const Object address(PyObject_CallMethod(module, "address_of_function", "s", name));
    if (address) reinterpret_cast<void*&>(place) = PyLong_AsVoidPtr(address);
    return !PyErr_Occurred();
  };
  const bool is_attached =
      locate(engine.invoke, "MXImperativeInvokeEx") && locate(engine.free, "MXNDArrayFree") &&
      locate(engine.wait, "MXNDArrayWaitToRead") && locate(engine.shape, "MXNDArrayGetShapeEx") &&
      locate(engine.type, "MXNDArrayGetDType") && locate(engine.device, "MXNDArrayGetContext") &&
      find(python.device, "device") && find(python.invoke, "invoke") && find(python.free, "free") &&
      find(python.wait, "wait") && find(python.shape, "shape") &&
      find(python.type_code, "type_code") && find(python.check_call, "check_call") &&
      find(python.to_text, "to_text") && find(python.require_code, "require_code") &&
      find(python.wrap, "wrap") && find(python.own_handle, "OwnHandle") &&
      find(python.freed, "FREED");
  dense_classes[0] = dense_classes[1] = nullptr;
  return is_attached ? none() : nullptr;
}

PyMethodDef functions[] = {
    {"attach", attach, METH_O, "Takes the module that the other functions stand in for."},
    {"invoke", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(invoke)), METH_FASTCALL,
     nullptr},
    {"wait", wait_for, METH_O, nullptr},
    {"shape", shape_of, METH_O, nullptr},
    {"type_code", type_code_of, METH_O, nullptr},
    {"device", device_of, METH_O, nullptr},
    {}};
PyMethodDef free_method = {"free", free_array, METH_NOARGS, nullptr};
PyModuleDef definition = {PyModuleDef_HEAD_INIT,
                          "mxnet_calls",
                          nullptr,
                          -1,
                          functions,
                          nullptr,
                          nullptr,
                          nullptr,
                          nullptr};

}  // namespace

PyMODINIT_FUNC PyInit_mxnet_calls() {
  constant = {PyUnicode_InternFromString("handle"), PyUnicode_InternFromString("value"),
              PyUnicode_InternFromString("writable"), PyTuple_New(0)};
  if (PyErr_Occurred()) return nullptr;
  Object module(PyModule_Create(&definition));
  const Object method(module ? PyDescr_NewMethod(&PyBaseObject_Type, &free_method) : nullptr);
  return method && PyModule_AddObjectRef(module, "free", method) == 0 ? module.release() : nullptr;
}
