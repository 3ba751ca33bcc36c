/* faber._native: calls compiled modules, and holds the runtime that they all share.
 *
 * Python's objects need the GIL and the runtime's values need its lock, and nobody waits for the lock with
 * the GIL. So a call's arguments are first flattened to words (arguments.c), then made into values, used and
 * flattened again (values.c), and only then become objects (results.c). What is wrong with an argument is
 * worded in Python.
 */
#ifndef FABER_NATIVE_H
#define FABER_NATIVE_H

#include <Python.h>
#include <stdlib.h>

#include "faber_runtime.h"
#include "hosted.h"
#include "process/thread_start.h"

/* One build serves every Python from 3.11 on, whichever's headers it had. From 3.12 on these macros take no
 * reference, which 3.11 needs. From 3.13 on a `#` in a format, as of PyArg_ParseTuple, fails in older ones.
 */
#undef Py_RETURN_NONE
#undef Py_RETURN_TRUE
#undef Py_RETURN_FALSE
#undef Py_RETURN_NOTIMPLEMENTED

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a narrow scalar is the low part of its leaf");

/* node.c */

/* In the order of KINDS in _interface.py. PARTS is a tuple that the description splits a value into, and
 * joins again: the two parts of complex numbers, or the bits of a `bf16` array. */
typedef enum Kind { VOID, SCALAR, TENSOR, TEXT, LIST, TUPLE, RECORD, NULLABLE, ENUM, PARTS } Kind;

enum { COUNTED = 0 };

/* One part of a type. */
typedef struct Node {
    PyObject *description, *names;
    Kind kind;
    FaberElement element;
    int rank;
    int64_t id; /* not 0 if its shape or its value bears on the function's sizes */
    Py_ssize_t member_count, leaf_count;
    struct Node *members;
    uint8_t *leaf_sizes; /* in bytes, or COUNTED */
    FaberLeaf *item;     /* of a list: room for one item's leaves, used under the lock */
} Node;

/* False with an exception set; clear the node either way. */
bool node_read(Node *node, PyObject *description);
void node_clear(Node *node);

/* words.c */

/* Start one zeroed. If memory runs out it stops growing, and says so. */
typedef struct Words {
    FaberLeaf *items;
    size_t count, capacity;
    bool is_short;
} Words;

void words_add(Words *words, FaberLeaf word);
#define WORD(number) ((FaberLeaf){.integer = (number)})
#define POINTER(address) ((FaberLeaf){.object = (address)})

/* lock.c */

/* Gives up the GIL for the lock. NULL, with an exception set and the GIL kept, if this thread holds the lock
 * already. */
PyThreadState *lock_enter(void);
void lock_leave(PyThreadState *thread);
/* For os.register_at_fork. */
PyObject *lock_before_fork(PyObject *module, PyObject *nothing);
PyObject *lock_after_fork(PyObject *module, PyObject *nothing);
/* With the GIL. It never waits: while a call is under way, the value is kept for later. */
void release_when_possible(void *value);
void release_kept_values(void);

/* callbacks.c */

/* An exception, as PyErr_Fetch gives it; all NULL for none. */
typedef struct Raised {
    PyObject *type, *value, *traceback;
} Raised;

void callbacks_prepare(void);
/* Under the lock, around a call. */
void callbacks_begin(void);
Raised callbacks_end(void);

/* arguments.c */

typedef struct Arguments {
    Words words;
    Words key;   /* for each node with an id: the id, then its shape or its value */
    Words views; /* the Py_buffers that keep the memory in place */
} Arguments;

bool arguments_add(Arguments *arguments, const Node *node, PyObject *value);
void arguments_clear(Arguments *arguments);

/* values.c: under the lock, inside faber_catch. */

/* Gives the words that follow. Tensors are borrowed unless `copies`. */
const FaberLeaf *values_build(const Node *node, const FaberLeaf *words, bool copies, FaberLeaf *leaves);

typedef struct Results {
    Words words;
    Words values; /* each tensor and text in turn, owned; NULL once it is taken */
    size_t next_word, next_value;
} Results;

void values_flatten(const Node *node, const FaberLeaf *leaves, Results *results);
void values_release(const Node *node, const FaberLeaf *leaves);
/* Copies each tensor that shares its elements with an argument, the state, a constant or another. */
void values_separate(Results *results);

/* results.c */

bool results_prepare(void);
PyObject *results_take(Results *results, const Node *node);
void results_clear(Results *results);

/* state.c */

/* The leaves of a program's top-level variables. */
typedef struct State {
    PyObject base;
    Py_ssize_t count;
    FaberLeaf *leaves;
    bool *is_counted;
    int64_t *noted_counts;
    int64_t *write_counts; /* how many calls have stored each leaf */
} State;

extern PyType_Spec state_specification;

/* Under the lock. A call that traps never gives back the references that it took, so they are undone. */
void state_note_counts(State *state, const Words *positions);
void state_restore_counts(State *state, const Words *positions);

/* function.c */

extern PyType_Spec function_specification;

/* The end of a tp_dealloc. */
static inline void instance_free(PyObject *instance)
{
    PyTypeObject *type = Py_TYPE(instance);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(instance);
    Py_DECREF(type);
}

#endif
