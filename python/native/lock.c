/* The runtime's pool and counts serve one caller at a time. */
#include "native.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool is_held_here;
static Words kept; /* guarded by the GIL */

PyThreadState *lock_enter(void)
{
    if (is_held_here) {
        PyErr_SetString(
            PyExc_RuntimeError,
            "Faber cannot be called from a stream or a signal handler that a call of it is waiting for");
        return NULL;
    }
    PyThreadState *thread = PyEval_SaveThread();
    pthread_mutex_lock(&lock);
    is_held_here = true;
    return thread;
}

void lock_leave(PyThreadState *thread)
{
    is_held_here = false;
    pthread_mutex_unlock(&lock);
    PyEval_RestoreThread(thread);
}

/* A fork waits for the call under way, so that the child's runtime is whole. It must not wait with the GIL,
 * which that call may need. */
PyObject *lock_before_fork(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    if (!is_held_here) {
        PyThreadState *thread = PyEval_SaveThread();
        pthread_mutex_lock(&lock);
        PyEval_RestoreThread(thread);
    }
    return Py_NewRef(Py_None);
}

PyObject *lock_after_fork(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    if (!is_held_here)
        pthread_mutex_unlock(&lock);
    return Py_NewRef(Py_None);
}

void release_kept_values(void)
{
    if (!kept.count || pthread_mutex_trylock(&lock))
        return;
    while (kept.count)
        faber_release(kept.items[--kept.count].object);
    pthread_mutex_unlock(&lock);
}

void release_when_possible(void *value)
{
    if (!value)
        return;
    words_add(&kept, POINTER(value));
    release_kept_values();
}
