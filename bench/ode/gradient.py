"""The gradient of a sum of squares along Lotka-Volterra's path, by its four parameters, beside Diffrax."""

from functools import partial
from typing import Any

import numpy

from bench.ode.contenders import faber_solver
from bench.ode.problems import LOTKA_VOLTERRA, lotka_volterra
from bench.tables import BUILT, Entries, Held, Row, duration, ratio
from bench.tools import Tools, quickest


def gradient(tools: Tools) -> Entries:
    ours, times = faber_solver(tools, "gradient"), numpy.linspace(0.0, 10.0, 101)
    yield BUILT
    tools.configure_jax()
    import diffrax
    import jax

    exact = ours.run(LOTKA_VOLTERRA, times, 1e-13)[0][0]
    parameters = jax.numpy.array(LOTKA_VOLTERRA)
    term = diffrax.ODETerm(lambda _, y, p: jax.numpy.stack(lotka_volterra(y, p)))

    def row(title: str, found: Any, seconds: float, speed: str | Held) -> Row:
        error = abs(found - exact).max() / abs(exact).max()
        return {"contender": title, "time": duration(seconds), "error": f"{error:.0e}", "our speed": speed}

    def evaluate(function: Any) -> Any:
        return numpy.asarray(function(parameters))

    path, our_seconds = ours.run(LOTKA_VOLTERRA, times, 1e-6, bursts=30 * tools.rounds)
    yield row("Faber", path[0], our_seconds, "")
    for method in (diffrax.Tsit5(), diffrax.Dopri8()):

        def squares(p: Any, method: Any = method) -> Any:
            solution = diffrax.diffeqsolve(
                term,
                method,
                times[0],
                times[-1],
                None,
                jax.numpy.ones(2),
                args=p,
                saveat=diffrax.SaveAt(ts=times),
                stepsize_controller=diffrax.PIDController(rtol=1e-6, atol=1e-9),
                # Enough for every step, so that none is taken twice.
                adjoint=diffrax.RecursiveCheckpointAdjoint(checkpoints=128),
            )
            return (solution.ys**2).sum()

        slope = jax.jit(jax.grad(squares))
        seconds = quickest(partial(evaluate, slope), 70 * tools.rounds)
        yield row(
            f"Diffrax, {type(method).__name__}", evaluate(slope), seconds, ratio(seconds / our_seconds, 20)
        )
