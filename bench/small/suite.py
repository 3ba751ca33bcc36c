"""The six steps at each size, as the best peer's time over Faber's."""

from bench.builds import CC, code_bytes, compiled
from bench.small.cases import ORDERS, PRODUCTS, STEPS, Size
from bench.small.contenders import FORMS, exported_steps, ours, peers
from bench.small.race import race
from bench.tables import BUILT, Entries, Headline, Row, figure, last_row, mean_speed, ratio
from bench.tools import Tools

USUAL_SIZES = [f"{element}-{order}" for element, orders in ORDERS.items() for order in orders]
SIZES = {f"{element}-{order}": Size(element, order) for element in ORDERS for order in range(2, 129)}
MEAN_TARGET = 1.4
LEAST_TARGET = {"built": 0.7, "exported": 0}
MEASURED_SIZE = Size("f64", 24)
MOST_CODE_KB = {"-O2": 150, "-Os": 25}


def steps(tools: Tools) -> Entries:
    sizes = [SIZES[name] for name in tools.chosen(USUAL_SIZES, SIZES)]
    contenders = {size: peers(size) + ours(tools, size) for size in sizes}
    levels = MOST_CODE_KB if MEASURED_SIZE in sizes else {}
    code = {
        level: compiled(*CC, level, "-march=native", "-c", exported_steps(tools, MEASURED_SIZE))
        for level in levels
    }
    yield BUILT
    speeds: dict[str, dict[str, list[float]]] = {form: {step: [] for step in STEPS} for form in FORMS}
    for step in STEPS:
        for size in sizes:
            able = [each for each in contenders[size] if step in each.steps]
            seconds = race(able, tools.folder(str(size)), step, size, tools.rounds)
            best = min(time for each, time in seconds.items() if each.name not in FORMS)
            for each in (each for each in able if each.name in FORMS):
                speeds[each.name][step].append(best / seconds[each])
    for form, by_step in speeds.items():
        for step, found in by_step.items():
            row: Row = {
                form: f"`{step}`",
                **{str(size): ratio(speed, LEAST_TARGET[form]) for size, speed in zip(sizes, found)},
                "geometric mean": mean_speed(found),
            }
            yield row
        every = [speed for found in by_step.values() for speed in found]
        yield last_row(row, "all", {"geometric mean": mean_speed(every, MEAN_TARGET)})
    exported = speeds["exported"]
    yield Headline(
        "small products, exported", "LIBXSMM, Eigen", [x for step in PRODUCTS for x in exported.pop(step)]
    )
    yield Headline(
        "small solves, Riccati and Kalman steps, exported",
        "Eigen",
        [x for each in exported.values() for x in each],
    )
    for level, path in code.items():
        title = f"machine code of the six steps at {MEASURED_SIZE}, exported, at `{level}`"
        yield figure(title, code_bytes(path) / 1e3, "KB", MOST_CODE_KB[level])
