/* The base of faber.Function: a call whose shapes have been seen before runs no Python code.
 *
 * An entry takes   its sizes, the state that it reads, its arguments, the state that it writes,
 * and gives        its results, the state that it writes, and, if it can fail, a flag and an error. */
#include "native.h"

#include <string.h>

typedef struct Function {
    PyObject base;
    Node parameters, results, failure;
    bool can_fail;
    State *state;
    Words reads, writes; /* positions in the state */
    Py_ssize_t size_count;
    PyObject *entries;           /* from a key to the bytes of an entry's address, then its sizes */
    FaberLeaf *inputs, *outputs; /* used under the lock */
} Function;

typedef struct Call {
    const Function *function;
    const char *entry;
    Arguments arguments;
    Results results;
    bool has_returned, has_thrown;
    FaberFailure failure; /* unless it has returned */
} Call;

/* The state keeps its own references, so that a call which traps leaves it as it was. */
static FaberLeaf *lend_state(const State *state, const Words *positions, FaberLeaf *leaves)
{
    for (size_t i = 0; i < positions->count; i++, leaves++) {
        *leaves = state->leaves[positions->items[i].integer];
        if (state->is_counted[positions->items[i].integer])
            faber_retain(leaves->object);
    }
    return leaves;
}

static void store_state(State *state, const Words *positions, const FaberLeaf *leaves)
{
    for (size_t i = 0; i < positions->count; i++) {
        int64_t position = positions->items[i].integer;
        if (state->is_counted[position])
            faber_release(state->leaves[position].object);
        state->leaves[position] = leaves[i];
        state->write_counts[position]++;
    }
}

static void run(void *context)
{
    Call *call = context;
    const Function *function = call->function;
    FaberHostedEntry *entry;
    memcpy((void *)&entry, call->entry, sizeof entry);
    memcpy(function->inputs, call->entry + sizeof entry, (size_t)function->size_count * sizeof(FaberLeaf));
    FaberLeaf *arguments =
        lend_state(function->state, &function->reads, function->inputs + function->size_count);
    /* An argument that goes into the state outlives the caller's array. */
    values_build(&function->parameters, call->arguments.words.items, function->writes.count > 0, arguments);
    lend_state(function->state, &function->writes, arguments + function->parameters.leaf_count);

    entry(function->inputs, function->outputs);

    const FaberLeaf *written = function->outputs + function->results.leaf_count;
    const FaberLeaf *outcome = written + function->writes.count;
    call->has_thrown = function->can_fail && (uint8_t)outcome->integer;
    if (call->has_thrown)
        values_flatten(&function->failure, outcome + 1, &call->results);
    else
        values_flatten(&function->results, function->outputs, &call->results);
    values_release(&function->results, function->outputs);
    values_release(&function->failure, outcome + 1);
    values_separate(&call->results);
    store_state(function->state, &function->writes, written); /* last, since nothing may trap after it */
}

static void run_caught(void *context)
{
    Call *call = context;
    const Function *function = call->function;
    faber_site = NULL;
    state_note_counts(function->state, &function->reads);
    state_note_counts(function->state, &function->writes);
    call->has_returned = faber_catch_and_release(run, call, &call->failure);
    if (call->has_returned)
        return;
    state_restore_counts(function->state, &function->reads);
    state_restore_counts(function->state, &function->writes);
    call->results.values.count = 0; /* they went with the rest */
}

static PyObject *raise_with(PyObject *self, const char *method, PyObject *cause)
{
    PyObject *error = cause ? PyObject_CallMethod(self, method, "(O)", cause) : NULL;
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    Py_XDECREF(cause);
    return NULL;
}

static PyObject *raise_failure(PyObject *self, FaberFailure *failure)
{
    const char *line = faber_failure_report(failure);
    PyObject *report = PyUnicode_DecodeUTF8(line, (Py_ssize_t)strlen(line), "replace");
    faber_failure_clear(failure);
    return raise_with(self, failure->is_out_of_memory ? "_ran_out_of_memory" : "_trapped", report);
}

static PyObject *run_without_gil(PyObject *self, Call *call)
{
    PyThreadState *thread = lock_enter();
    if (!thread)
        return NULL;
    callbacks_begin();
    faber_stack_call(run_caught, call);
    Raised raised = callbacks_end();
    lock_leave(thread);
    release_kept_values();
    if (raised.type) {
        faber_failure_clear(&call->failure);
        PyErr_Restore(raised.type, raised.value, raised.traceback);
        return NULL;
    }
    if (!call->has_returned)
        return raise_failure(self, &call->failure);
    if (call->has_thrown)
        return raise_with(self, "_thrown", results_take(&call->results, &call->function->failure));
    return results_take(&call->results, &call->function->results);
}

static PyObject *find_entry(PyObject *self, const Words *words)
{
    PyObject *key =
        PyBytes_FromStringAndSize((const char *)words->items, (Py_ssize_t)(words->count * sizeof(FaberLeaf)));
    if (!key)
        return NULL;
    PyObject *entry = Py_XNewRef(PyDict_GetItem(((Function *)self)->entries, key));
    if (!entry)
        entry = PyObject_CallMethod(self, "_specialise", "(O)", key);
    Py_DECREF(key);
    return entry;
}

static PyObject *function_call(PyObject *self, PyObject *given, PyObject *keywords)
{
    const Function *function = (Function *)self;
    if (PyTuple_Size(given) != function->parameters.member_count || (keywords && PyDict_Size(keywords)))
        return PyObject_CallMethod(self, "_call_by_name", "OO", given, keywords ? keywords : Py_None);
    Call call = {.function = function};
    PyObject *entry = arguments_add(&call.arguments, &function->parameters, given)
                          ? find_entry(self, &call.arguments.key)
                          : NULL;
    call.entry = entry ? PyBytes_AsString(entry) : NULL;
    PyObject *result = call.entry ? run_without_gil(self, &call) : NULL;
    results_clear(&call.results);
    arguments_clear(&call.arguments);
    Py_XDECREF(entry);
    return result;
}

static bool read_positions(Words *positions, PyObject *list)
{
    for (Py_ssize_t i = 0; i < PyList_Size(list); i++)
        words_add(positions, WORD(PyLong_AsLongLong(PyList_GetItem(list, i))));
    return positions->is_short ? PyErr_NoMemory() != NULL : !PyErr_Occurred();
}

static bool function_fill(Function *function, PyObject *arguments)
{
    PyObject *parameters, *results, *failure, *state, *reads, *writes, *entries;
    if (!PyArg_ParseTuple(arguments, "OOOOO!O!nO!", &parameters, &results, &failure, &state, &PyList_Type,
                          &reads, &PyList_Type, &writes, &function->size_count, &PyDict_Type, &entries))
        return false;
    function->state = (State *)Py_NewRef(state);
    function->entries = Py_NewRef(entries);
    function->can_fail = failure != Py_None;
    if (!node_read(&function->parameters, parameters) || !node_read(&function->results, results) ||
        (function->can_fail && !node_read(&function->failure, failure)) ||
        !read_positions(&function->reads, reads) || !read_positions(&function->writes, writes))
        return false;
    size_t input_count = (size_t)(function->size_count + function->parameters.leaf_count) +
                         function->reads.count + function->writes.count;
    size_t output_count =
        (size_t)(function->results.leaf_count + 1 + function->failure.leaf_count) + function->writes.count;
    function->inputs = PyMem_Calloc(input_count, sizeof(FaberLeaf));
    function->outputs = PyMem_Calloc(output_count, sizeof(FaberLeaf));
    return (function->inputs && function->outputs) || PyErr_NoMemory();
}

static PyObject *function_new(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords))
{
    PyObject *self = PyType_GenericAlloc(type, 0);
    if (self && !function_fill((Function *)self, arguments))
        Py_CLEAR(self);
    return self;
}

static void function_free(PyObject *self)
{
    Function *function = (Function *)self;
    node_clear(&function->parameters);
    node_clear(&function->results);
    node_clear(&function->failure);
    Py_XDECREF((PyObject *)function->state);
    Py_XDECREF(function->entries);
    free(function->reads.items);
    free(function->writes.items);
    PyMem_Free(function->inputs);
    PyMem_Free(function->outputs);
    instance_free(self);
}

static PyType_Slot slots[] = {
    {Py_tp_new, function_new}, {Py_tp_dealloc, function_free}, {Py_tp_call, function_call}, {0}};
PyType_Spec function_specification = {"faber._native.Function", sizeof(Function), 0,
                                      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
