import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays

from monmdp import Environment, InputError, make_problem, solve
from monmdp.analysis import plot_policy, policy_text, save_figure
from monmdp.analysis.maps import map_panels
from monmdp.analysis.pictures import draw_maps
from monmdp.model import Layout, Outcomes
from monmdp.problems.grid import grid_world


def test_map_by_hand():
    env = grid_world("S.G\n?#.", button_state=1, button_action=1)
    assert policy_text(solve(make_problem(env, "button:cost=0.5"))).splitlines()[:3] == [
        "monitor state 0    monitor state 1",
        "S→  B→  G~         S→  B↓  G~",
        "?↑  #    ↑         ?↑  #    ↑",
    ]


def test_the_monitor_action_is_visible():
    text = policy_text(solve(make_problem(grid_world("SG"), "n-experts:n=2")))
    assert "monitor state 1, monitor action 2" in text
    policy = np.array([[1, 0, 0, 0], [0, 0, 0, 1]], bool)
    (panel,) = map_panels(policy, range(1), ["wait", "ask"])
    assert (panel.caption, panel.monitor_action.tolist()) == ([], [0, 1])


@given(arrays(bool, (4, 2, 3, 2)))
def test_whatever_is_read_off_a_map_is_an_action_of_the_policy(table):
    panels = map_panels(table.reshape(8, 6), range(2), range(2))
    assert len(panels) == table.any(axis=(0, 2, 3)).sum()
    for panel in panels:
        m, *common = (int(line.split()[-1]) for line in panel.caption)
        assert panel.moves.any(axis=1).tolist() == table[:, m].any(axis=(1, 2)).tolist()
        for s, a in np.argwhere(panel.moves):
            assert table[s, m, a, common[0] if common else panel.monitor_action[s]]


def test_a_problem_without_a_map_gets_a_table_with_its_own_labels(tmp_path):
    outcomes = Outcomes([0, 0, 1, 1], [0, 1, 0, 1], 1, 1.0, [0.0, 1.0, 2.0, 2.0], [False, False, True, True])
    solution = solve(make_problem(Environment([r"$\dry{$", "wet"], ["wait", "pour"], outcomes), gamma=0.5))
    assert policy_text(solution).splitlines() == [
        "state    action        value",
        r"$\dry{$  pour          2.00",
        "wet      wait or pour  2.00",
    ]
    save_figure(plot_policy(solution), tmp_path / "table.svg")
    assert "wait or pour" in (tmp_path / "table.svg").read_text()


def test_arrows_are_drawn_in_their_cells_and_point_their_way():
    (axes,) = plot_policy(solve(make_problem(grid_world("S#\n.G")))).axes
    corners = axes.collections[0].get_coordinates()
    found = {}
    for line in axes.lines:
        shape = np.asarray(line.get_marker().vertices)[:-2]
        if line.get_color() == "black" and len(shape) == 8 and len(line.get_xdata()):
            cell = (line.get_xydata()[0] - corners[0, 0]) // (corners[1, 1] - corners[0, 0])
            found[tuple(cell[::-1])] = tuple(np.round(shape[3]))
    assert found == {(0, 0): (0, -1), (1, 0): (1, 0)}


def test_a_picture_too_large_to_read_is_refused():
    panels = map_panels(np.ones((600 * 600, 1), bool), range(1), range(1))
    with pytest.raises(InputError, match="360,000 cells in one picture"):
        draw_maps(Layout(("." * 600,) * 600, "→"), [("", panels)], range(1), None)
