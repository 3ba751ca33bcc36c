/* State(counted: bytes), with one flag for each leaf. The leaves start as zeros, for the start to replace. */
#include "native.h"

static PyObject *state_new(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords))
{
    PyObject *flags;
    char *counted;
    Py_ssize_t count;
    if (!PyArg_ParseTuple(arguments, "S", &flags) || PyBytes_AsStringAndSize(flags, &counted, &count))
        return NULL;
    State *state = (State *)PyType_GenericAlloc(type, 0);
    if (!state)
        return NULL;
    state->leaves = PyMem_Calloc((size_t)count, sizeof(FaberLeaf));
    state->is_counted = PyMem_Calloc((size_t)count, sizeof(bool));
    state->noted_counts = PyMem_Calloc((size_t)count, sizeof(int64_t));
    state->write_counts = PyMem_Calloc((size_t)count, sizeof(int64_t));
    if (!state->leaves || !state->is_counted || !state->noted_counts || !state->write_counts) {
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
    PyMem_Free(state->noted_counts);
    PyMem_Free(state->write_counts);
    instance_free(self);
}

/* NULL for a scalar, and for a leaf that has no value yet. */
static FaberObject *object_at(const State *state, int64_t position)
{
    return state->is_counted[position] ? state->leaves[position].object : NULL;
}

void state_note_counts(State *state, const Words *positions)
{
    for (size_t i = 0; i < positions->count; i++) {
        int64_t position = positions->items[i].integer;
        if (object_at(state, position))
            state->noted_counts[position] = object_at(state, position)->count;
    }
}

void state_restore_counts(State *state, const Words *positions)
{
    for (size_t i = 0; i < positions->count; i++) {
        int64_t position = positions->items[i].integer;
        FaberObject *object = object_at(state, position);
        if (object && object->count != FABER_IMMORTAL)
            object->count = state->noted_counts[position];
    }
}

static bool read_position(const State *state, PyObject *position, size_t *index)
{
    *index = PyLong_AsSize_t(position);
    return *index < (size_t)state->count || PyErr_Format(PyExc_IndexError, "there is no such leaf");
}

static PyObject *state_integer(PyObject *self, PyObject *position)
{
    const State *state = (State *)self;
    size_t index;
    return read_position(state, position, &index) ? PyLong_FromLongLong(state->leaves[index].integer) : NULL;
}

static PyObject *state_write_count(PyObject *self, PyObject *position)
{
    const State *state = (State *)self;
    size_t index;
    return read_position(state, position, &index) ? PyLong_FromLongLong(state->write_counts[index]) : NULL;
}

static PyMethodDef methods[] = {
    {"integer", state_integer, METH_O, "The value of a leaf that holds a size."},
    {"write_count", state_write_count, METH_O, "How many calls have stored a leaf."},
    {0}};
static PyType_Slot slots[] = {
    {Py_tp_new, state_new}, {Py_tp_dealloc, state_free}, {Py_tp_methods, methods}, {0}};
PyType_Spec state_specification = {"faber._native.State", sizeof(State), 0, Py_TPFLAGS_DEFAULT, slots};
