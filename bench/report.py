"""Markdown tables, and figures beside their targets."""

from collections.abc import Iterable, Sequence


def print_table(caption: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints each row as soon as it is known."""
    print(f"\n{caption}\n")
    print_row(header)
    print_row(["---"] + ["---:"] * (len(header) - 1))
    for row in rows:
        print_row([f"{cell:,}" if isinstance(cell, int) else cell for cell in row])


def print_row(cells: Sequence[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def duration(seconds: float) -> str:
    return f"{seconds:.3f} s" if seconds < 1 else f"{seconds:.2f} s"


def megabytes(size: int) -> str:
    return f"{size / 2**20:,.0f} MB"


def at_least(figure: float, target: float, digits: int = 2) -> str:
    return f"{figure:.{digits}f}" + ("" if figure >= target else " **missed**")


def at_most(figure: float, target: float, digits: int = 2) -> str:
    return f"{figure:.{digits}f}" + ("" if figure <= target else " **missed**")
