import numpy as np

from indexfiles.color.tournament import RUN_LENGTH, pop_min_index, push_costs, round_up_to_runs


def test_costs_are_popped_in_stable_ascending_order():
    costs = np.random.default_rng(0).integers(-1, 50, 1000)
    entries, minima = np.zeros(round_up_to_runs(1000), np.int32), np.zeros(RUN_LENGTH, np.int32)
    entries[:1000] = costs
    push_costs(entries, 0, 3 * RUN_LENGTH, minima)
    push_costs(entries, 3 * RUN_LENGTH, 1000, minima)

    popped = list(iter(lambda: pop_min_index(entries, 1000, minima), -1))

    assert popped == [index for index in np.argsort(costs, kind="stable") if costs[index] >= 0]
