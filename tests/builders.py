"""Small profiles written for one test each."""

import numpy as np
import pandas as pd

import warpdelta as wd


def profile(label="p", *, together=None, meta=None, grid="(1, 1, 1)", tables=None, **durations):
    """`durations` maps kernels to their launch times. With `together`, launch i is in round i."""
    launches = pd.DataFrame(
        [
            {"kernel": kernel, "duration_ns": value, "round": index if together else None}
            for kernel, values in durations.items()
            for index, value in enumerate(values)
        ],
        columns=["kernel", "duration_ns", "round"],
    ).assign(grid=grid, block="(32, 1, 1)", run=0)
    return wd.Profile(
        meta={"label": label, "interleave_id": together, **(meta or {})},
        launches=launches,
        **{name: pd.DataFrame(rows) for name, rows in (tables or {}).items()},
    )


def noisy(mean, count, spread=0.005, seed=0):
    return mean * np.exp(np.random.default_rng([seed, int(mean)]).normal(0, spread, count))


def row(table, **where):
    rows = table.to_dict("records")
    (found,) = [r for r in rows if all(r[column] == value for column, value in where.items())]
    return found
