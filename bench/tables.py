"""The tables, as Bench.table takes their names, and the choices that several suites measure."""

FOUR_TABLES = ["adult", "airport", "hospital", "nycflights13.flights"]
ABOVE_200_000_ROWS = ["hospital", "nycflights13.flights"]
FLIGHTS_RELATED = [f"nycflights13.{name}" for name in ("airlines", "airports", "planes", "weather")]
SAMPLERS = ["walk", "bfs", "uniform", "groups"]


def sql_array(names: list[str]) -> str:
    return "{" + ",".join(names) + "}"
