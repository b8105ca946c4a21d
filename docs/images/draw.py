"""Draws the pictures of the built-in environments and the demo's figure: `python docs/images/draw.py`."""

import tempfile
from pathlib import Path

import monmdp
from monmdp.analysis import plot_curves, plot_policy, save_figure
from monmdp.problems.catalog import ENVIRONMENTS

HERE = Path(__file__).parent


def main() -> None:
    pictures = {env: (env, "mdp") for env in ENVIRONMENTS} | {"bottleneck-button": ("bottleneck", "button")}
    for name, problem in pictures.items():
        figure = plot_policy(monmdp.solve(monmdp.make_problem(*problem)))
        figure.set_dpi(100)
        save_figure(figure, HERE / f"{name}.png")

    agents = ["monitored-mbie-eb:q0=1", "directed-e2:alpha=1,alpha_end=1"]
    demo = monmdp.Experiment("bottleneck", "button:rho=0.05", agents, steps=50_000, seeds=30)
    with tempfile.TemporaryDirectory() as folder:
        figure = plot_curves(monmdp.run(demo, folder))
    figure.set_dpi(130)
    save_figure(figure, HERE / "demo.png")


if __name__ == "__main__":
    main()
