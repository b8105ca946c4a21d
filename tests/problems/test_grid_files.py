import pytest

from monmdp import InputError, make_environment, make_problem, solve


@pytest.fixture
def grid(tmp_path):
    def write(rows, head=""):
        (tmp_path / "map.toml").write_bytes(f'{head}grid = """\n{rows}\n"""\n'.encode())
        return str(tmp_path / "map.toml")

    return write


@pytest.mark.parametrize("rows", ["S..G", "S\n.\n.\nG", "    S.\n    ..\n    .G", "\tS..G  \r\n\r"])
def test_narrow_and_indented_grids(grid, rows):
    assert solve(make_problem(grid(rows))).optimal_return == pytest.approx(0.99**3)


def test_saved_by_other_hands(grid):
    assert make_environment(grid("S.G", "\ufeffhorizon = 1e2\r\n")).horizon == 100
    assert make_environment(grid("S.G", "horizon = 9\n") + ":horizon=4").horizon == 4


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("S..\n..\n..G", "line 4, column 3: this row has 2 cells"),
        ("  S..\n  .o.", "line 4, column 4: unknown symbol 'o'"),
        ("...\n..G", "line 3, column 1: .* no start"),
    ],
)
def test_bad_grids_name_line_and_column(grid, rows, message):
    with pytest.raises(InputError, match=f"map.toml, {message}"):
        make_environment(grid(rows, "slip = 0.1\n"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("botleneck",), "Did you mean 'bottleneck'"),
        (("hazard:slipp=0.1",), "Did you mean 'slip'"),
        (("hazard", "buton"), "Did you mean 'button'"),
        (("hazard", "ask:rh=1"), "Did you mean 'rho'"),
        (("hazard", "ask:rho=1.5"), "rho=1.5"),
        (("hazard", "ask", float("nan")), "gamma=nan"),
        (("hazard", "button:state=16"), "unknown button state '16'"),
        (("hazard:button_state=16",), "outside the grid"),
        (("gym/FrozenLake-v9",), "Did you mean 'FrozenLake-v1'"),
        (("gym/Taxi-v4:rainy=true",), "Did you mean 'is_rainy'"),
        (("absent.csv",), "absent.csv: no such file"),
        (("absent.csv:horison=3",), "Did you mean 'horizon'"),
    ],
)
def test_typos(arguments, message):
    with pytest.raises(InputError, match=message):
        make_problem(*arguments)


def test_a_misspelled_key_in_a_file(grid):
    with pytest.raises(InputError, match=r"map.toml: unknown option 'horizen'. Did you mean 'horizon'"):
        make_environment(grid("SG", "horizen = 3\n"))
