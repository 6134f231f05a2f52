import operator
import random

import pytest

from tpu_compat_plugin.analysis.sizes import Basis, Size, make_size

OPERATORS = [operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod]


def symbol(name, value):
    return make_size(value, Basis(frozenset({name})), name)


@pytest.mark.parametrize("seed", range(5))
def test_a_size_has_the_value_and_the_text_of_its_arithmetic(seed):
    choose = random.Random(seed)
    names = {"b": 24, "t": 35}
    for _ in range(300):
        name = choose.choice(list(names))
        size, number = symbol(name, names[name]), names[name]
        for _ in range(3):
            other = choose.choice([1, 2, 3, 8, symbol("b", 24), symbol("t", 35)])
            apply = choose.choice(OPERATORS)
            size, number = apply(size, other), apply(number, int(other))
        assert isinstance(size, Size)
        assert (int(size), name in size.basis.symbols) == (number, True)
        if "?" not in str(size):
            assert eval(str(size), names.copy()) == number, str(size)


def test_sizes_read_as_people_write_them():
    batch = symbol("batch", 8)
    sizes = [batch + 1, batch - 1 + 1, batch * 4 // 2, batch + batch, batch * 6 // batch]
    assert list(map(str, sizes)) == ["batch + 1", "batch", "2 * batch", "2 * batch", "6"]
