/* State(counted: bytes), with one flag for each leaf. The leaves start as zeros, for the start to replace. */
#include "native.h"

static PyObject *state_new(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords))
{
    const char *counted;
    Py_ssize_t count;
    State *state =
        PyArg_ParseTuple(arguments, "y#", &counted, &count) ? (State *)PyType_GenericAlloc(type, 0) : NULL;
    if (!state)
        return NULL;
    state->leaves = PyMem_Calloc((size_t)count, sizeof(FaberLeaf));
    state->is_counted = PyMem_Calloc((size_t)count, sizeof(bool));
    if (!state->leaves || !state->is_counted) {
        Py_DECREF(state);
        return PyErr_NoMemory();
    }
    for (; state->count < count; state->count++)
        state->is_counted[state->count] = counted[state->count];
    return &state->base;
}

static void state_free(PyObject *self)
{
    State *state = (State *)self;
    for (Py_ssize_t i = 0; i < state->count; i++)
        if (state->is_counted[i])
            release_when_possible(state->leaves[i].object);
    PyMem_Free(state->leaves);
    PyMem_Free(state->is_counted);
    instance_free(self);
}

static PyObject *state_integer(PyObject *self, PyObject *position)
{
    const State *state = (State *)self;
    size_t index = PyLong_AsSize_t(position);
    if (index >= (size_t)state->count)
        return PyErr_Format(PyExc_IndexError, "there is no such leaf");
    return PyLong_FromLongLong(state->leaves[index].integer);
}

static PyMethodDef methods[] = {{"integer", state_integer, METH_O, "The value of a leaf that holds a size."},
                                {0}};
static PyType_Slot slots[] = {
    {Py_tp_new, state_new}, {Py_tp_dealloc, state_free}, {Py_tp_methods, methods}, {0}};
PyType_Spec state_specification = {"faber._native.State", sizeof(State), 0, Py_TPFLAGS_DEFAULT, slots};
