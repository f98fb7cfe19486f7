"""Access to the segment stores of the test library."""

from colorsearch.indexing import stores
from colorsearch.indexing.base import get_steps


def get_store_by_name(name):
    return stores.get_store(next(step for step in get_steps() if step.name == name))
