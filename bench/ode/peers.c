/* The compiled peers of `bench.ode`, behind one signature. `problem.c` is CasADi's C for the problem's `rate`
 * and dense `jacobian`, and STATES is its size. SUNDIALS's objects are made once, and only reinitialised for
 * each call. */
#include <arkode/arkode_erkstep.h>
#include <cvode/cvode.h>
#include <nvector/nvector_serial.h>
#include <string.h>
#include <sunlinsol/sunlinsol_dense.h>
#include <sunmatrix/sunmatrix_dense.h>
#include <sunnonlinsol/sunnonlinsol_fixedpoint.h>

#include "problem.c" /* so that the rate is inlined into its callbacks */

enum { MOST_STEPS = 1000000 };

typedef struct Task {
    int count;
    const double *start, *times;
    double relative, absolute;
    double *path;
} Task;

typedef void Callback(double t, double *y, double *out, void *data);
typedef void Wrapper(Callback *f, int size, const double *start, void *data, int count, const double *times,
                     double *path, double relative, double absolute, int most_steps, int *success);
Wrapper lsoda_wrapper, dop853_wrapper;

static void plain_rate(double t, double *y, double *out, void *data)
{
    rate((const double *[]){y}, &out, NULL, NULL, 0);
}

static int vector_rate(double t, N_Vector y, N_Vector out, void *data)
{
    plain_rate(t, NV_DATA_S(y), NV_DATA_S(out), data);
    return 0;
}

static int matrix_jacobian(double t, N_Vector y, N_Vector f, SUNMatrix out, void *data, N_Vector spare1,
                           N_Vector spare2, N_Vector spare3)
{
    return jacobian((const double *[]){NV_DATA_S(y)}, &SM_DATA_D(out), NULL, NULL, 0);
}

static int wrapped(Wrapper *solve, const Task *task)
{
    int success = 0;
    solve(plain_rate, STATES, task->start, NULL, task->count, task->times, task->path, task->relative,
          task->absolute, MOST_STEPS, &success);
    return success != 1;
}

int lsoda(const Task *task)
{
    return wrapped(lsoda_wrapper, task);
}

int dop853(const Task *task)
{
    return wrapped(dop853_wrapper, task);
}

static SUNContext context;
static N_Vector state;

static void begin(const Task *task)
{
    if (!context) {
        SUNContext_Create(NULL, &context);
        state = N_VNew_Serial(STATES, context);
    }
    memcpy(NV_DATA_S(state), task->start, sizeof(double[STATES]));
    memcpy(task->path, task->start, sizeof(double[STATES]));
}

static int follow(int (*advance)(void *, double, N_Vector, double *, int), void *solver, const Task *task)
{
    for (int i = 1; i < task->count; i++) {
        double reached = 0;
        if (advance(solver, task->times[i], state, &reached, CV_NORMAL) < 0)
            return 1;
        memcpy(task->path + i * STATES, NV_DATA_S(state), sizeof(double[STATES]));
    }
    return 0;
}

static int cvode(void **solver, int method, const Task *task)
{
    begin(task);
    if (!*solver) {
        *solver = CVodeCreate(method, context);
        CVodeInit(*solver, vector_rate, task->times[0], state);
        CVodeSetMaxNumSteps(*solver, MOST_STEPS);
        if (method == CV_BDF) {
            SUNMatrix matrix = SUNDenseMatrix(STATES, STATES, context);
            CVodeSetLinearSolver(*solver, SUNLinSol_Dense(state, matrix, context), matrix);
            CVodeSetJacFn(*solver, matrix_jacobian);
        } else {
            CVodeSetNonlinearSolver(*solver, SUNNonlinSol_FixedPoint(state, 0, context));
        }
    }
    CVodeReInit(*solver, task->times[0], state);
    CVodeSStolerances(*solver, task->relative, task->absolute);
    return follow(CVode, *solver, task);
}

int cvode_bdf(const Task *task)
{
    static void *solver;
    return cvode(&solver, CV_BDF, task);
}

int cvode_adams(const Task *task)
{
    static void *solver;
    return cvode(&solver, CV_ADAMS, task);
}

int erkstep(const Task *task)
{
    static void *solver;
    begin(task);
    if (!solver) {
        solver = ERKStepCreate(vector_rate, task->times[0], state, context);
        ERKStepSetMaxNumSteps(solver, MOST_STEPS);
        ERKStepSetOrder(solver, 5);
    }
    ERKStepReInit(solver, vector_rate, task->times[0], state);
    ERKStepSStolerances(solver, task->relative, task->absolute);
    return follow(ERKStepEvolve, solver, task);
}
