/* The extension module itself, and the loading of compiled modules. */
#include "native.h"

#include <dlfcn.h>

/* A module stays loaded for good, since its constants may outlive the function. */
static PyObject *load_entry(PyObject *Py_UNUSED(module), PyObject *path)
{
    const char *name = PyBytes_AsString(path);
    if (!name)
        return NULL;
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    void *entry = library ? dlsym(library, "faber_hosted_entry") : NULL;
    return entry ? PyLong_FromVoidPtr(entry) : PyErr_Format(PyExc_OSError, "%s", dlerror());
}

static PyObject *thread_count(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    return PyLong_FromLong(faber_thread_count());
}

static PyObject *set_thread_count(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    int count;
    if (!PyArg_ParseTuple(arguments, "i", &count))
        return NULL;
    PyThreadState *thread = lock_enter();
    if (!thread)
        return NULL;
    faber_set_thread_count(count);
    lock_leave(thread);
    return Py_NewRef(Py_None);
}

static PyObject *live_blocks(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    return PyLong_FromLongLong(faber_memory_stats().live_blocks);
}

/* Python loads an extension with its symbols hidden, but compiled modules must find the runtime here. */
static bool publish_runtime(void)
{
    Dl_info self;
    if (dladdr((void *)publish_runtime, &self) &&
        dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL))
        return true;
    return PyErr_Format(PyExc_ImportError, "cannot share Faber's runtime: %s", dlerror());
}

static bool add_type(PyObject *module, PyType_Spec *specification)
{
    PyObject *type = PyType_FromSpec(specification);
    bool is_added = type && !PyModule_AddType(module, (PyTypeObject *)type);
    Py_XDECREF(type);
    return is_added;
}

PyMODINIT_FUNC PyInit__native(void)
{
    static PyMethodDef methods[] = {
        {"load_entry", load_entry, METH_O, "The address of a compiled module's entry."},
        {"thread_count", thread_count, METH_NOARGS, "How many threads a call may use."},
        {"set_thread_count", set_thread_count, METH_VARARGS, "0 goes back to the default."},
        {"live_blocks", live_blocks, METH_NOARGS, "How many blocks of the runtime's memory are in use."},
        {"before_fork", lock_before_fork, METH_NOARGS,
         "Waits for the call under way, and holds others back."},
        {"after_fork", lock_after_fork, METH_NOARGS, "Lets calls run again."},
        {0}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "faber._native", .m_size = -1,
                                     .m_methods = methods};
    callbacks_prepare();
    PyObject *module = publish_runtime() && results_prepare() ? PyModule_Create(&definition) : NULL;
    if (module && !(add_type(module, &state_specification) && add_type(module, &function_specification) &&
                    !PyModule_AddStringConstant(module, "version", FABER_VERSION)))
        Py_CLEAR(module);
    return module;
}
