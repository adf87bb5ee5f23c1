import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from consumers.charts.names import LIMIT, distinct, in_natural_order, isolated

pieces = st.sampled_from(["a" * 50, "b" * 20, "X", "Y", " ", "\n", "é", "e\u0301", "\u202e", "1"])
labels = st.lists(pieces, max_size=6).map("".join) | st.integers(0, 11)


@given(st.sets(labels, max_size=40))
def test_names_are_short_visible_and_never_look_alike(names):
    texts = list(distinct(names).values())
    looks = {unicodedata.normalize("NFC", " ".join(text.split())) for text in texts}
    assert len(looks) == len(names)
    assert all(text.isprintable() and 0 < len(text) <= LIMIT + 5 for text in texts)


def test_long_names_show_where_they_differ_and_short_ones_stay_whole():
    middle = [f"{'a' * 99}{word}{'b' * 60}" for word in ("north", "south")]
    end = ["c" * 99 + "1", "c" * 99 + "2"]
    texts = distinct([*middle, *end, "billing_address_mismatch", 1, "1"])
    assert "north" in texts[middle[0]] and "south" in texts[middle[1]]
    assert [texts[name][-1] for name in end] == ["1", "2"]
    assert texts["billing_address_mismatch"] == "billing_address_mismatch"
    assert (texts[1], texts["1"]) == ("1", '"1"')


def test_natural_order():
    names = [-1, 2, 2.5, 10, "2", "10", "apple", "Banana", "class 2", "class 10"]
    assert in_natural_order(reversed(names)) == names


def test_only_right_to_left_text_is_isolated():
    assert isolated("שלג 12") == "\u2068שלג 12\u2069"
    assert isolated("fraud 12") == "fraud 12"
