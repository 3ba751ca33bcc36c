"""Finds a pendulum's stiffness and damping from noisy angles, with SciPy's optimiser and Faber's gradient."""

from pathlib import Path

import numpy
from scipy.optimize import minimize

import faber

pendulum = faber.load(Path(__file__).with_name("pendulum.fab"))

observed = pendulum.swing([9.81, 0.3], 500) + numpy.random.default_rng(0).normal(0, 0.01, 500)
fit = minimize(pendulum.misfit_and_gradient, x0=[8.0, 1.0], args=(observed,), jac=True, method="L-BFGS-B")
print(f"stiffness {fit.x[0]:.2f} damping {fit.x[1]:.2f}")
