"""What a page's pack holds, and when it is full."""

import json
import random

from views.made import panels
from warpdelta.views.page.pack import Pack


def texts_in(pack):
    return panels(f"<script data-store>{json.dumps(pack.as_json())}</script>")


def noise(seed, size):
    return random.Random(seed).randbytes(size // 2).hex()


def test_texts_come_back_whole_and_alike_ones_take_little_more_room_than_one():
    texts = {f"why/{n}": f'{noise(0, 4000)} "µ\0😀" {n % 50}' for n in range(100)}
    pack = Pack()
    assert pack.add([texts | {"lines/0": "", "sass/0": noise(1, 200_000)}])
    size = pack.size
    assert pack.add([{"facts/0": texts["why/7"]}])
    assert pack.size - size < 30
    assert texts_in(pack).items() >= (texts | {"lines/0": "", "facts/0": texts["why/7"]}).items()
    alone = Pack()
    alone.add([texts])
    assert alone.size < 5 * 4000


def test_what_does_not_fit_leaves_no_trace():
    pack, small, large = Pack(), noise(0, 100), noise(1, 10_000)
    assert not pack.add([{"why/0": small, "sass/0": large}], 5000)
    assert (pack.size, texts_in(pack)) == (0, {})
    assert pack.add([{"why/1": small}], 5000)
    assert texts_in(pack) == {"why/1": small}


def test_groups_share_their_texts_and_end_at_the_first_that_does_not_fit():
    pack, texts = Pack(), [noise(0, 4000), noise(0, 4000), noise(1, 10_000), "short"]
    assert pack.add(({f"sass/{n}": text} for n, text in enumerate(texts)), 5000) == 2
    assert texts_in(pack) == {"sass/0": texts[0], "sass/1": texts[0]}
    assert pack.add([{"sass/3": "short"}], 5000) == 1
    assert texts_in(pack)["sass/3"] == "short"
