from pathlib import Path

import numpy

import faber

faber.set_thread_count(1)
spring = faber.load(Path(__file__).with_name("spring.fab"))
energy, gradient = spring.force(3.0, x=numpy.array([1.0, 2.0]))
assert (energy, gradient.tolist()) == (7.5, [3.0, 6.0])
assert spring.advance({"position": 1.0, "speed": 4.0}, 0.5) == {"position": 3.0, "speed": 4.0}


def raised(action):
    try:
        action()
    except faber.Error as error:
        return type(error)


assert raised(lambda: spring.pick(numpy.zeros(3, "f4"), 3)) is faber.RunError
assert raised(lambda: spring.pick(numpy.zeros(4, "f4"), 0)) is faber.ShapeError
assert raised(lambda: spring.pick(numpy.zeros(3, "f8"), 0)) is faber.TypeMismatchError
assert raised(lambda: faber.compile("fn f() → int { return true }")) is faber.CompileError
