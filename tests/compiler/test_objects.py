import gc
import sys

import numpy as np
import pytest
from numba.core.errors import TypingError

from monmdp.compiler import Compiled, compilable
from monmdp.support.errors import InputError


@compilable
def doubled(values):
    return np.concatenate((values, values))


class Box:
    compiled = True

    def __init__(self, inner=None):
        self.count, self.values, self.fixed, self.inner = 0, np.ones(1), np.zeros(2), inner

    def grow(self):
        self.count += 1
        self.values = doubled(self.values)
        self.fixed[0] += 1

    def grow_inner(self):
        self.inner.grow()

    def halve(self):
        self.count = self.count / 2

    def read(self, index):
        return self.fixed[index]


def test_changes_reach_the_original():
    box = Box(Box())
    twin = Compiled(box)
    twin.grow_inner()
    twin.grow_inner()
    assert box.inner.fixed[0] == twin.inner.count == 2
    assert twin.unpack() is box
    del twin
    gc.collect()
    assert (box.count, box.inner.count, box.inner.values.tolist()) == (0, 2, [1] * 4)


def test_arrays_are_let_go_with_the_twin():
    box = Box()
    before = sys.getrefcount(box.values), sys.getrefcount(box.fixed)
    Compiled(box).grow()
    gc.collect()
    assert (sys.getrefcount(box.values), sys.getrefcount(box.fixed)) == before


def test_look_alike_classes_each_run_their_own_code():
    def define(answer):
        class Cell:
            def __init__(self):
                self.base = 10

            def value(self):
                return self.base + answer

        return Cell

    assert [Compiled(define(answer)()).value() for answer in (1, 2)] == [11, 12]


def test_users_code_keeps_its_index_checks():
    with pytest.raises(IndexError):
        Compiled(Box()).read(2)


def test_a_counter_is_never_silently_truncated():
    with pytest.raises(TypingError, match=r"use 0\.0"):
        Compiled(Box()).halve()


def test_an_attribute_that_cannot_be_compiled_is_named():
    with pytest.raises(InputError, match=r"Box\.inner is a dict"):
        Compiled(Box({}))
