import numpy as np
import pytest

from warpdelta.model.units import format_change, format_interval


@pytest.mark.parametrize(
    ("low", "high", "text"),
    [
        (0.47, 0.48, "-53.0% to -52.0%"),
        (0.14631, 0.14649, "-85.4% to -85.3%"),
        (1.01031, 1.01034, "+1.03% to +1.04%"),
        (1.01, 1.01, "+1.00% to +1.00%"),
    ],
)
def test_an_interval_whose_ends_would_look_equal_is_rounded_outwards(low, high, text):
    assert format_interval(low, high) == text


def test_a_printed_change_lies_within_its_printed_interval():
    rng = np.random.default_rng(0)
    for spread in (0.02, 1):
        for ratio, width in zip(
            rng.lognormal(0, spread, 2000), 10 ** rng.uniform(-7, -2, 2000), strict=True
        ):
            ends = format_interval(ratio - width, ratio + width).split(" to ")
            low, high, change = (
                float(text[:-1].replace(",", "")) for text in (*ends, format_change(ratio))
            )
            assert low <= change <= high
