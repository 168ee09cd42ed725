"""Line plots as SVG files that stay the same when the figures do."""

from dataclasses import dataclass
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure


@dataclass(frozen=True)
class Panel:
    x_label: str
    y_label: str
    xs: list[float]
    lines: dict[str, list[float]]
    log_x: bool = False


def save_plot(path: Path, panels: list[Panel]) -> None:
    """Draws the panels side by side, and prints the Markdown that shows them."""
    figure = Figure(figsize=(4.2 * len(panels), 3.2), layout="constrained")
    for axes, panel in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        for (label, ys), marker in zip(panel.lines.items(), "os^Dvx+", strict=False):
            axes.plot(panel.xs, ys, marker=marker, fillstyle="none", label=label)
        axes.set(xlabel=panel.x_label, ylabel=panel.y_label)
        axes.set_xscale("log" if panel.log_x else "linear")
        axes.set_xticks(panel.xs, [f"{x:g}" for x in panel.xs])
        axes.minorticks_off()
        axes.set_ylim(0, 1.08 * max(1e-3, *(y for ys in panel.lines.values() for y in ys)))
        axes.grid(alpha=0.3)
        axes.legend(fontsize="small")
    path.parent.mkdir(parents=True, exist_ok=True)
    with matplotlib.rc_context({"svg.hashsalt": "ree", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
    title = "; ".join(f"{panel.y_label} against {panel.x_label}" for panel in panels)
    print(f"\n![{title}]({path.parent.name}/{path.name})", flush=True)
