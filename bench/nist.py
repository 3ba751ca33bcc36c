"""NIST's 27 nonlinear regressions from both starts, beside Ceres.

Both solvers get the same formulas, exact Jacobians, and the number of observations at run time."""

import ctypes
import math
import re
import statistics
import time
from dataclasses import dataclass
from pathlib import Path

from bench.builds import CXX, EIGEN, NATIVE_C, SHARED, compiled, written
from bench.machine import require
from bench.tables import BUILT, Entries, Headline, duration, held, mean_speed
from bench.tools import Tools, data_folder

CERTIFIED_DIGITS, SOLVED_DIGITS = 11, 4
ROUNDS, BATCH_SECONDS = 5, 0.002

# Each is both Faber and C++. `z` is the second predictor, which only Nelson has.
RISE = "b[0] * (1.0 - exp(-b[1] * x))"
CHWIRUT = "exp(-b[0] * x) / (b[1] + b[2] * x)"
GAUSS = (
    "b[0] * exp(-b[1] * x) + b[2] * exp(-square((x - b[3]) / b[4])) + b[5] * exp(-square((x - b[6]) / b[7]))"
)
LANCZOS = "b[0] * exp(-b[1] * x) + b[2] * exp(-b[3] * x) + b[4] * exp(-b[5] * x)"
CUBICS = "(b[0] + x * (b[1] + x * (b[2] + x * b[3]))) / (1.0 + x * (b[4] + x * (b[5] + x * b[6])))"
CYCLES = [("12.0", 1), ("b[3]", 4), ("b[6]", 7)]
MODELS = {
    "Bennett5": "b[0] * pow(b[1] + x, -1.0 / b[2])",
    "BoxBOD": RISE,
    "Chwirut1": CHWIRUT,
    "Chwirut2": CHWIRUT,
    "DanWood": "b[0] * pow(x, b[1])",
    "ENSO": "b[0]"
    + "".join(
        f" + b[{i}] * cos({math.tau} * x / {period}) + b[{i + 1}] * sin({math.tau} * x / {period})"
        for period, i in CYCLES
    ),
    "Eckerle4": "b[0] / b[1] * exp(-0.5 * square((x - b[2]) / b[1]))",
    "Gauss1": GAUSS,
    "Gauss2": GAUSS,
    "Gauss3": GAUSS,
    "Hahn1": CUBICS,
    "Kirby2": "(b[0] + x * (b[1] + x * b[2])) / (1.0 + x * (b[3] + x * b[4]))",
    "Lanczos1": LANCZOS,
    "Lanczos2": LANCZOS,
    "Lanczos3": LANCZOS,
    "MGH09": "b[0] * x * (x + b[1]) / (x * (x + b[2]) + b[3])",
    "MGH10": "b[0] * exp(b[1] / (x + b[2]))",
    "MGH17": "b[0] + b[1] * exp(-x * b[3]) + b[2] * exp(-x * b[4])",
    "Misra1a": RISE,
    "Misra1b": "b[0] * (1.0 - 1.0 / square(1.0 + b[1] * x / 2.0))",
    "Misra1c": "b[0] * (1.0 - 1.0 / sqrt(1.0 + 2.0 * b[1] * x))",
    "Misra1d": "b[0] * b[1] * x / (1.0 + b[1] * x)",
    "Nelson": "b[0] - b[1] * x * exp(-b[2] * z)",
    "Rat42": "b[0] / (1.0 + exp(b[1] - b[2] * x))",
    "Rat43": "b[0] / pow(1.0 + exp(b[1] - b[2] * x), 1.0 / b[3])",
    "Roszman1": f"b[0] - b[1] * x - atan(b[2] / (x - b[3])) / {math.pi}",
    "Thurber": CUBICS,
}
FORMULAS = list(dict.fromkeys(MODELS.values()))

FABER_OPENING = """
import from "std:optim" optim
fn square<T>(T v) → T { return v * v }
fn pow<T>(T v, f64 exponent) → T { return v.power(exponent) }
""" + "".join(
    f"fn {name}<T>(T v) → T {{ return v.{name}() }}\n" for name in ("exp", "sin", "cos", "atan", "sqrt")
)
FABER_MODEL = """
@ public
fn fit{index}<size M>(tf64[M] x, tf64[M] z, tf64[M] y, tf64[{count}] start) → tf64[{count}] {{
    return optim.least_squares((tf64[{count}] b) ∴ {formula} - y, start).x
}}
"""

# Both sit behind one signature, and repeat the call themselves, so that Python's cost is left out.
SIGNATURE = (
    "int repeat{index}(int calls, int m, const double *x, const double *z, const double *y,"
    " const double *start, double *b)"
)
FABER_CALLER = f"""
{SIGNATURE}
{{{{
    void *workspace = malloc(nist_fit{{index}}_workspace(m));
    int status = 0;
    while (calls--) status |= nist_fit{{index}}(workspace, m, x, z, y, start, b);
    free(workspace);
    return status;
}}}}
"""

# The solver's settings are those that accuracy needs. One residual block for all observations is its fastest form.
CERES_OPENING = """
#include <ceres/ceres.h>
using namespace ceres;
template <class T> T square(const T &v) { return v * v; }
template <int N, class Model> int repeat(int calls, Model model, const double *start, double *b)
{
    FLAGS_minloglevel = google::GLOG_FATAL; // or it reports each overflow
    Solver::Options options;
    options.linear_solver_type = DENSE_QR;
    options.logging_type = SILENT;
    options.max_num_iterations = 10000;
    options.function_tolerance = options.gradient_tolerance = options.parameter_tolerance = 2.2e-16;
    Problem problem;
    problem.AddResidualBlock(new AutoDiffCostFunction<Model, DYNAMIC, N>(new Model(model), model.m), nullptr, b);
    while (calls--) {
        std::copy(start, start + N, b);
        Solver::Summary summary;
        Solve(options, &problem, &summary);
    }
    return 0;
}
"""
CERES_MODEL = f"""
struct Model{{index}} {{{{
    int m;
    const double *xs, *zs, *ys;
    template <class T> bool operator()(const T *b, T *residuals) const
    {{{{
        for (int i = 0; i < m; i++) {{{{
            [[maybe_unused]] double x = xs[i], z = zs[i];
            residuals[i] = {{formula}} - ys[i];
        }}}}
        return true;
    }}}}
}}}};
extern "C" {SIGNATURE}
{{{{
    return repeat<{{count}}>(calls, Model{{index}}{{{{m, x, z, y}}}}, start, b);
}}}}
"""


@dataclass
class Regression:
    name: str
    columns: list[list[float]]  # x, z and y
    starts: list[list[float]]
    certified: list[float]


@dataclass
class Result:
    digits: float
    seconds: float


def read_regression(path: Path) -> Regression:
    head, table = re.split(r"^Data:\s+y\b.*$", path.read_text(encoding="ascii"), flags=re.MULTILINE)
    parameters = [list(map(float, row.split())) for row in re.findall(r"^\s*b\d+ =(.*)$", head, re.MULTILINE)]
    rows = [list(map(float, line.split())) for line in table.splitlines() if line.strip()]
    responses = [math.log(row[0]) if "log[y]" in head else row[0] for row in rows]
    first, second, certified = ([row[i] for row in parameters] for i in range(3))
    columns = [[row[1] for row in rows], [row[-1] for row in rows], responses]
    return Regression(path.stem, columns, [first, second], certified)


def for_each_formula(template: str) -> str:
    return "".join(
        template.format(index=index, formula=formula, count=len(set(re.findall(r"b\[\d\]", formula))))
        for index, formula in enumerate(FORMULAS)
    )


def build_faber(tools: Tools) -> Path:
    folder = tools.folder("faber")
    source = tools.export(
        written(folder / "nist.fab", FABER_OPENING + for_each_formula(FABER_MODEL)), "--cpu", "native"
    )
    caller = written(
        folder / "caller.c", '#include <stdlib.h>\n#include "nist.h"\n' + for_each_formula(FABER_CALLER)
    )
    return compiled(*NATIVE_C, *SHARED, source, caller, "-lm")


def build_ceres(tools: Tools) -> Path:
    require("Ceres")
    source = written(tools.folder("ceres") / "ceres.cpp", CERES_OPENING + for_each_formula(CERES_MODEL))
    # Eigen must align its heap as it did when the library was built.
    flags = ["-O2", "-march=native", *EIGEN, "-DEIGEN_MAX_ALIGN_BYTES=16", "-shared", "-fPIC"]
    return compiled(*CXX, *flags, source, "-lceres", "-lglog")


def digits_of(found: list[float], certified: list[float]) -> float:
    """The log relative error of the worst parameter."""
    errors = [abs(value / goal - 1) for value, goal in zip(found, certified, strict=True)]
    if not all(error < 1 for error in errors):
        return 0.0
    return -math.log10(max(*errors, 10.0**-CERTIFIED_DIGITS))


def measure(library: ctypes.CDLL, regression: Regression, start: list[float]) -> Result:
    repeat = library[f"repeat{FORMULAS.index(MODELS[regression.name])}"]
    arrays = [(ctypes.c_double * len(values))(*values) for values in (*regression.columns, start, start)]
    best, calls, status = math.inf, 1, 0
    for _ in range(ROUNDS):
        began = time.perf_counter()
        status |= repeat(calls, len(regression.columns[0]), *arrays)
        best = min(best, (time.perf_counter() - began) / calls)
        calls = math.ceil(BATCH_SECONDS / best)
    return Result(0.0 if status else digits_of(list(arrays[-1]), regression.certified), best)


def regressions(tools: Tools) -> Entries:
    folder = data_folder("NIST_STRD", "the .dat files of NIST's Statistical Reference Datasets")
    chosen = [read_regression(folder / f"{name}.dat") for name in tools.chosen(MODELS)]
    paths = {"Ceres": build_ceres(tools), "Faber": build_faber(tools)}
    yield BUILT
    libraries = [ctypes.CDLL(str(path)) for path in paths.values()]
    pairs = [
        [measure(library, each, start) for library in libraries] for each in chosen for start in each.starts
    ]
    speeds = [peer.seconds / ours.seconds for peer, ours in pairs]
    for name, results in zip(paths, zip(*pairs)):
        solved = sum(result.digits >= SOLVED_DIGITS for result in results)
        digits, is_ours = statistics.mean(result.digits for result in results), name == "Faber"
        yield {
            "solver": name,
            f"solved to {SOLVED_DIGITS} digits": held(
                f"{solved} of {len(pairs)}", solved, len(pairs) * is_ours
            ),
            "mean digits": held(f"{digits:.1f}", digits, 9.4 * is_ours),
            "all the fits": duration(sum(result.seconds for result in results)),
            "speed, geometric mean": mean_speed(speeds, 2) if is_ours else "",
        }
    yield Headline(f"NIST's {len(pairs)} nonlinear fits, exported", "Ceres", speeds)
