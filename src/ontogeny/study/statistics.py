"""Compare conditions, with the movie, well or embryo as the replicate."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

FEWEST_REPLICATES = 2  # in each condition
FEWEST_FOR_STUDENT = 3
TOO_FEW = f"Too few replicates to test: each condition needs at least {FEWEST_REPLICATES}."
NO_SPREAD = "The replicates do not vary, so there is nothing to test against."
COLUMNS = (
    *("measure", "condition", "reference", "n", "difference", "low", "high", "p", "p_adjusted"),
    *("mean", "reference_mean", "reference_n", "observations", "reference_observations"),
    *("unit", "note"),
)


class Difference(NamedTuple):
    """Of two means, with its 95% interval."""

    difference: np.ndarray
    low: np.ndarray
    high: np.ndarray
    p: np.ndarray


def t_test(ours: np.ndarray, reference: np.ndarray) -> Difference:
    """Along the first axis. It is Welch's test, which needs no equal variances.

    For groups of one size it is Student's, which then hardly needs them either and finds more.
    """
    first, second = (
        np.var(one, axis=0, ddof=1) / len(one) if len(one) > 1 else np.nan
        for one in (ours, reference)
    )
    difference = ours.mean(axis=0) - reference.mean(axis=0)
    # SciPy's own test warns, and gives p = 0, where all replicates are equal.
    variance = np.where(first + second > 1e-20 * np.square(difference), first + second, np.nan)
    parts = first**2 / max(len(ours) - 1, 1) + second**2 / max(len(reference) - 1, 1)
    freedom = variance**2 / np.where(parts > 0, parts, np.nan)
    is_balanced = len(ours) == len(reference) >= FEWEST_FOR_STUDENT
    spread = stats.t(2 * len(ours) - 2 if is_balanced else freedom)
    reach = spread.ppf(0.975) * np.sqrt(variance)
    p = 2 * spread.sf(np.abs(difference) / np.sqrt(variance))
    return Difference(difference, difference - reach, difference + reach, p)


def holm(p: pd.Series) -> pd.Series:
    """Correct for many comparisons (Holm 1979).

    >>> holm(pd.Series([0.04, 0.01, 0.5])).round(2).tolist()
    [0.08, 0.03, 0.5]
    """
    rising = p.dropna().sort_values()
    return (rising * np.arange(len(rising), 0, -1)).cummax().clip(upper=1).reindex(p.index)


def statistics_of(replicates: pd.DataFrame, conditions: list[str]) -> pd.DataFrame:
    """Each condition against the first.

    `replicates` has a row for each `measure` and replicate, with its `condition`, `value`, `unit`,
    and the number of `observations` behind it.
    """
    rows = []
    for measure, values in replicates.dropna(subset="value").groupby("measure", sort=False):
        reference = values[values["condition"] == conditions[0]]
        for condition in conditions[1:]:
            ours = values[values["condition"] == condition]
            row = {"measure": measure, "condition": condition, "reference": conditions[0]}
            row |= _described(ours, "") | _described(reference, "reference_")
            if len(ours) and len(reference):
                tested = t_test(ours["value"].to_numpy(float), reference["value"].to_numpy(float))
                row |= {name: float(value) for name, value in tested._asdict().items()}
            is_few = min(len(ours), len(reference)) < FEWEST_REPLICATES
            row["note"] = TOO_FEW if is_few else NO_SPREAD if np.isnan(row["p"]) else ""
            rows.append(row | {"unit": values["unit"].iloc[0]})
    table = pd.DataFrame(rows, columns=COLUMNS)
    return table.assign(p_adjusted=holm(table["p"].astype(float)))


def _described(values: pd.DataFrame, prefix: str) -> dict[str, float]:
    facts = {
        "n": len(values),
        "mean": values["value"].mean(),
        "observations": values["observations"].sum(),
    }
    return {prefix + name: value for name, value in facts.items()}
