/* What a call asks of Python while it runs: to print, and to run the handlers of signals, such as Ctrl-C's.
 *
 * Python runs those only when it is given the GIL. So a timer thread raises a flag ten times a second, which
 * the module's loops test. An exception ends the call as a trap does, and is raised again when it has
 * returned. */
#include "native.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>

enum { TICK_NANOSECONDS = 100000000, TIMER_STACK = 4 << 20 };

/* Of the call that holds the lock. */
static struct {
    pthread_t thread;
    atomic_bool has_raised;
    Raised raised; /* guarded by the GIL */
} call;

/* The timer sleeps for good when a tick passes with no call, so an idle process is left in peace. */
static struct {
    atomic_bool is_call_running, is_ticking;
    bool has_thread;
    pthread_mutex_t mutex;
    pthread_cond_t start;
} timer = {.mutex = PTHREAD_MUTEX_INITIALIZER, .start = PTHREAD_COND_INITIALIZER};

static void want_turn(bool wants)
{
    __atomic_store_n(&faber_host_wants_turn, wants, __ATOMIC_RELAXED);
}

static void *tick(void *Py_UNUSED(nothing))
{
    for (;;) {
        nanosleep(&(struct timespec){.tv_nsec = TICK_NANOSECONDS}, NULL);
        want_turn(true);
        pthread_mutex_lock(&timer.mutex);
        atomic_store(&timer.is_ticking, false);
        while (!atomic_load(&timer.is_call_running) && !atomic_load(&timer.is_ticking))
            pthread_cond_wait(&timer.start, &timer.mutex);
        atomic_store(&timer.is_ticking, true);
        pthread_mutex_unlock(&timer.mutex);
    }
    return NULL;
}

/* Without room for its thread, calls still run, and the next one tries again. */
static void start_timer(void)
{
    if (!timer.has_thread) {
        sigset_t all, previous;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &previous);
        pthread_t thread;
        timer.has_thread = faber_thread_start(&thread, TIMER_STACK, 1, tick, NULL);
        pthread_sigmask(SIG_SETMASK, &previous, NULL);
        if (!timer.has_thread)
            return;
        pthread_detach(thread);
    }
    pthread_mutex_lock(&timer.mutex);
    atomic_store(&timer.is_ticking, true);
    pthread_cond_signal(&timer.start);
    pthread_mutex_unlock(&timer.mutex);
}

static void forget_timer(void)
{
    timer.has_thread = false;
    atomic_store(&timer.is_ticking, false);
    pthread_mutex_init(&timer.mutex, NULL);
    pthread_cond_init(&timer.start, NULL);
}

/* Gives back the GIL. After an exception every thread of the call traps, at its next poll. */
static void leave_python(PyGILState_STATE state)
{
    if (PyErr_Occurred() && !atomic_exchange(&call.has_raised, true))
        PyErr_Fetch(&call.raised.type, &call.raised.value, &call.raised.traceback);
    PyErr_Clear();
    PyGILState_Release(state);
    if (!atomic_load(&call.has_raised))
        return;
    want_turn(true);
    faber_trap(NULL, "Python raised an exception");
}

static void take_turn(void)
{
    if (!pthread_equal(pthread_self(), call.thread) && !atomic_load(&call.has_raised))
        return;
    want_turn(false);
    PyGILState_STATE state = PyGILState_Ensure();
    PyErr_CheckSignals();
    leave_python(state);
}

static void write_line(bool is_error, const FaberText *text)
{
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *stream = Py_XNewRef(PySys_GetObject(is_error ? "stderr" : "stdout"));
    PyObject *words = PyUnicode_DecodeUTF8(text->bytes, text->size, "replace");
    PyObject *line = words ? PyUnicode_FromFormat("%U\n", words) : NULL;
    if (line && stream && stream != Py_None)
        PyFile_WriteObject(line, stream, Py_PRINT_RAW);
    Py_XDECREF(line);
    Py_XDECREF(words);
    Py_XDECREF(stream);
    leave_python(state);
}

static void install(void)
{
    static const FaberHost python = {write_line, take_turn};
    faber_host = &python;
    pthread_atfork(NULL, NULL, forget_timer);
}

void callbacks_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install);
}

void callbacks_begin(void)
{
    call.thread = pthread_self();
    want_turn(false);
    atomic_store(&timer.is_call_running, true);
    if (!atomic_load(&timer.is_ticking))
        start_timer();
}

Raised callbacks_end(void)
{
    atomic_store_explicit(&timer.is_call_running, false, memory_order_relaxed);
    if (!atomic_load(&call.has_raised))
        return (Raised){0};
    atomic_store(&call.has_raised, false);
    return call.raised;
}
