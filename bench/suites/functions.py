"""Every function and client command, beside its floor."""

import math
import subprocess
import sys
import time
from dataclasses import dataclass

import psycopg

from harness import THREADS, Bench
from report import print_table

# The variables of sales.sql.
INPUTS = {
    "small": {"rows": 100, "skew": 1, "words": 3, "extra": 0},
    "large": {"rows": 400_000, "skew": 1, "words": 3, "extra": 0},
    "wide": {"rows": 5_000, "skew": 1, "words": 3, "extra": 90},
    "skewed": {"rows": 100_000, "skew": 8, "words": 3, "extra": 0},
    "long text": {"rows": 5_000, "skew": 1, "words": 500, "extra": 0},
}
TIME_LIMIT = 20
TIMED_OUT = 124  # the exit status of timeout(1)
# Only a call that takes under this many seconds is repeated.
SHORT_CALL = 0.3
# Added to each floor, since nobody feels less.
INSTANT = 0.001

PAIR = "sales a, sales b:"
RULE = f"'{PAIR} a.zip = b.zip -> a.city = b.city'"
RULES = "FROM ree_rules WHERE ruleset = 'sales'"
OWN = f"{RULES} AND note = 'own'"
REPAIR = "ree_repair('sales', max_changes => 1000000"
EXCEPT = f"""ree_add_exception(rule_id, '{{"zip": "10001"}}') {OWN}"""
EXPORT = "CREATE TEMP TABLE exported AS SELECT ree_export('sales') AS document"
COUNTED = ("constraints", "dbt")  # exports that depend on the violations now
MODEL = "ree_create_model('m',"
WATCH = "ree_watch('sales', ruleset => 'watch')"


@dataclass(frozen=True)
class Call:
    """What follows SELECT, or a command of the client. `before` is not timed."""

    label: str
    text: str
    before: str = ""
    reads_table: bool = True


def format_similarity_call(model: str, column: str, threshold: float, beside: str = "") -> str:
    match = f"ree_match(''{model}'', a.{column}, b.{column}, {threshold})"
    return f"ree_measure('{PAIR} {beside}{match} -> a.state = b.state')"


CALLS = [
    Call("ree_discover", "ree_discover('sales', ruleset => 'other')"),
    Call("ree_discover, similar", "ree_discover('sales', predicates => '{equal,similar}')"),
    Call("ree_discover_schema", "ree_discover_schema('public', save => false)"),
    Call("ree_watch", WATCH),
    Call("ree_watch_schema", "ree_watch_schema('public')"),
    Call("ree_check, watch", "ree_check('watch')", f"SELECT {WATCH}"),
    Call("ree_load_history", "ree_load_history('watch')", f"SELECT {WATCH}", reads_table=False),
    Call("ree_rediscover", "ree_rediscover('sales')"),
    Call("ree_explain", f"ree_explain({RULE})"),
    Call("ree_measure", f"ree_measure({RULE})"),
    Call("ree_measure, edit 0.9", format_similarity_call("edit", "name", 0.9)),
    Call("ree_measure, trigram 0.8", format_similarity_call("trigram", "note", 0.8)),
    Call(
        "ree_measure, = and edit 0.5",
        format_similarity_call("edit", "name", 0.5, "a.zip = b.zip AND "),
    ),
    Call(
        "ree_measure, = and trigram 0.4",
        format_similarity_call("trigram", "note", 0.4, "a.zip = b.zip AND "),
    ),
    Call("ree_add_rule", "ree_add_rule('sales: UNIQUE (name, sold_on)')"),
    Call("ree_accept", f"ree_accept(VARIADIC array_agg(rule_id)) {RULES}"),
    Call("ree_acknowledge", "ree_acknowledge('sales')"),
    Call("ree_add_exception", EXCEPT),
    Call("ree_delete_exception", EXCEPT.replace("add", "delete"), f"SELECT {EXCEPT}"),
    Call("ree_check", "ree_check('sales')"),
    Call("ree_check, recent", "ree_check('sales', recent => $$sold_on > '2026-11-01'$$)"),
    Call("ree_violations", f"ree_violations({RULE})"),
    Call("ree_errors", "ree_errors('sales')"),
    Call("ree_errors, ruleset", "ree_errors('sales', 'sales')"),
    Call("ree_error_summary", "ree_error_summary('sales')"),
    Call("ree_infer", "ree_infer('sales', ruleset => 'other')"),
    Call("ree_infer_cells", "ree_infer_cells('sales')"),
    Call("ree_repair", f"{REPAIR})"),
    Call("ree_repair, apply", f"{REPAIR}, apply => true)"),
    Call(
        "ree_undo",
        "ree_undo(max(repair_id)) FROM repaired HAVING count(*) > 0",
        f"CREATE TEMP TABLE repaired AS SELECT repair_id FROM {REPAIR}, apply => true)",
    ),
    Call("ree_resolve", "ree_resolve('sales')"),
    Call("ree_resolve, two tables", "ree_resolve('sales', 'leads')"),
    Call("ree_entities", "ree_entities('sales')"),
    Call("ree_golden_records", "ree_golden_records('sales')"),
    Call("ree_match", "ree_match('edit', name, note) FROM sales"),
    Call("ree_match_score", "ree_match_score('trigram', name, note) FROM sales"),
    Call("ree_create_model, tfidf", f"{MODEL} 'tfidf', 'sales', columns => '{{note}}')"),
    Call("ree_create_model, pairs", f"{MODEL} 'pairs', pairs => 'sales_leads')"),
    Call("ree_create_model, record", f"{MODEL} 'record', 'sales', 'leads')"),
    Call("ree_create_model, link", f"{MODEL} 'link', 'sales', 'leads', pairs => 'sales_leads')"),
    Call("ree_import, recount", "ree_import(document, 'b', recount => true) FROM exported", EXPORT),
    Call("ree_report", "ree_report('sales')"),
    Call("ree_import", "ree_import(document, 'b') FROM exported", EXPORT),
    Call("ree_export_dbt", "ree_export_dbt('{sales}')"),
    Call("ree_drop_model", "ree_drop_model('m')", f"SELECT {MODEL} 'edit')", reads_table=False),
    *(
        Call(f"ree_export, {to}", f"ree_export('sales', '{to}')", reads_table=to in COUNTED)
        for to in ("json", "sql", "constraints", "dbt", "graphviz")
    ),
    *(
        Call(text.partition("(")[0], text, reads_table=False)
        for text in (
            f"ree_reject(rule_id) {OWN}",
            f"ree_annotate(rule_id, 'x') {OWN}",
            f"ree_set_tolerance(rule_id, 5) {OWN}",
            f"ree_delete_rule(rule_id) {OWN}",
            "ree_delete_ruleset('sales')",
            "ree_ruleset('sales')",
            "ree_settings()",
            f"ree_describe({RULE})",
            f"ree_sql({RULE})",
            f"ree_to_pattern({RULE})",
            "ree_from_pattern('{sales t0}', '{t0.zip}', '{t0.city}', '{_}', '{_}')",
        )
    ),
]
COMMANDS = [
    Call("ree discover", "discover sales --no-save"),
    Call("ree check", "check sales"),
    Call("ree errors", "errors sales"),
    Call("ree rules", "rules sales", reads_table=False),
    Call("ree repair", "repair sales --max-changes 1000000"),
    Call("ree resolve", "resolve sales"),
    Call("ree report", "report sales"),
    Call("ree export", "export sales", reads_table=False),
    Call("ree import", "import - --ruleset b --replace"),
    Call("ree accept", "accept b"),
    Call("ree acknowledge", "acknowledge b"),
    Call("ree reject", "reject b", reads_table=False),
    Call("ree watch", "watch sales --ruleset watch"),
]


def time_call(bench: Bench, call: Call) -> float:
    """The rows stay on the server, and all changes are rolled back."""
    try:
        with bench.connection.transaction(force_rollback=True):
            bench.rows(f"SET LOCAL statement_timeout = '{TIME_LIMIT}s'; {call.before}")
            start = time.perf_counter()
            bench.rows(f"COPY (SELECT {call.text}) TO '/dev/null'")
            return time.perf_counter() - start
    except psycopg.errors.QueryCanceled:
        return math.inf


def time_command(words: list[str], stdin: bytes = b"") -> float:
    start = time.perf_counter()
    limited = ["timeout", str(TIME_LIMIT), *words]
    done = subprocess.run(limited, input=stdin, stdout=subprocess.DEVNULL)
    if done.returncode == TIMED_OUT:
        return math.inf
    done.check_returncode()
    return time.perf_counter() - start


def measure_calls(bench: Bench, variables: dict[str, int]) -> dict[str, tuple[float, float]]:
    """The seconds of each call, and their ratio to its floor."""
    rows = min(variables["rows"], 1000) if bench.quick else variables["rows"]
    bench.generate("sales.sql", **{**variables, "rows": rows})
    bench.rows("SELECT ree_discover('sales', max_predicates => 2)")
    bench.rows(f"SELECT ree_add_rule({RULE}, note => 'own')")
    document = bench.value("SELECT ree_export('sales')").encode()
    copy = bench.copy_seconds("sales")
    statement = bench.seconds("SELECT 1")
    connection = bench.best(lambda: time_command(["psql", "-Xc", "SELECT 1"]))[0]
    figures = {}
    for call in CALLS + COMMANDS:
        client = ["ree", *call.text.split(), "-q"] if call in COMMANDS else None
        tries: list[float] = []
        while len(tries) < bench.repeats and min(tries, default=0) < SHORT_CALL:
            tries.append(time_command(client, document) if client else time_call(bench, call))
        floor = INSTANT + (connection if client else statement) + (copy if call.reads_table else 0)
        figures[call.label] = min(tries), min(tries) / floor
        print(f"{min(tries):8.3f} s  {call.label}", file=sys.stderr)
    bench.rows("SELECT ree_delete_ruleset(name) FROM unnest('{sales,b,watch}'::text[]) name")
    return {**figures, "COPY": (copy, 1)}


def format_cell(seconds: float, gap: float) -> str:
    if math.isinf(seconds):
        return f"over {TIME_LIMIT} s"
    return f"{1000 * seconds:,.{0 if seconds > 0.01 else 1}f} ({gap:.{0 if gap > 10 else 1}f})"


def run(bench: Bench) -> None:
    bench.rows(f"ALTER ROLE CURRENT_USER SET ree.threads = {THREADS}")
    columns = [measure_calls(bench, variables) for variables in INPUTS.values()]
    labels = sorted(columns[0], key=lambda label: -max(column[label][1] for column in columns))
    print_table(
        "Milliseconds, and in brackets the gap: the ratio to a floor of 1 ms, plus a `COPY` of the "
        "table if the call reads it, plus a run of psql for the client. Widest gap first.",
        ["call", *INPUTS],
        ([f"`{label}`", *(format_cell(*column[label]) for column in columns)] for label in labels),
    )
    documented = (
        "SELECT DISTINCT proname FROM pg_proc WHERE proname ~ '^ree_(?!backup|report_|work)'"
    )
    timed = {label.partition(",")[0] for label in labels}
    if missing := sorted({name for (name,) in bench.rows(documented)} - timed):
        print(f"\nNot timed: {', '.join(missing)}.")
