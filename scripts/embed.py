#!/usr/bin/env python3
"""Fills a column with sentence embeddings of other columns, for ree_match('cosine', ...).

Connects as psql does, through the PG variables or --dsn. Only rows that have no embedding yet are
encoded, and each batch is committed, so a run can be stopped and repeated.
"""

import argparse
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import psycopg
from huggingface_hub import hf_hub_download
from psycopg import sql
from tokenizers import Padding, Tokenizer, Truncation

BATCH_SIZE = 32
MAX_TOKENS = 256


class Encoder:
    """A transformer in ONNX form, whose token vectors are pooled into one unit vector."""

    def __init__(self, model: str, pooling: str) -> None:
        def fetch_file(name: str) -> str:
            return str(Path(model, name) if Path(model).is_dir() else hf_hub_download(model, name))

        tokenizer = Tokenizer.from_file(fetch_file("tokenizer.json"))
        tokenizer.padding = Padding()
        tokenizer.truncation = Truncation(max_length=MAX_TOKENS)
        self.tokenizer = tokenizer.compile()
        self.session = onnxruntime.InferenceSession(fetch_file("onnx/model.onnx"))
        self.pooling = pooling

    def encode(self, texts: list[str]) -> Any:
        batch = self.tokenizer.encode_batch(texts)
        mask = np.array([encoding.attention_mask for encoding in batch], dtype=np.int64)
        available_inputs = {
            "input_ids": np.array([encoding.ids for encoding in batch], dtype=np.int64),
            "attention_mask": mask,
            "token_type_ids": np.zeros_like(mask),
        }
        inputs = {node.name: available_inputs[node.name] for node in self.session.get_inputs()}
        tokens = self.session.run(None, inputs)[0]
        pooled = tokens[:, 0] if self.pooling == "cls" else (tokens * mask[:, :, None]).sum(axis=1)
        return pooled / np.linalg.norm(pooled, axis=1, keepdims=True)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", help="as in SQL; it needs a primary key")
    parser.add_argument("columns", nargs="+", help="their text is joined with spaces")
    parser.add_argument(
        "--into", default="embedding", help="the column; added as real[] if missing"
    )
    parser.add_argument("--side-table", help="keep the column in this table, beside the key")
    parser.add_argument("--refresh", action="store_true", help="encode every row again")
    parser.add_argument(
        "--model",
        default="Xenova/all-MiniLM-L6-v2",
        help="a Hugging Face name or a directory, with tokenizer.json and onnx/model.onnx "
        "(default: %(default)s, the ONNX form of sentence-transformers/all-MiniLM-L6-v2)",
    )
    parser.add_argument("--pooling", choices=["mean", "cls"], default="mean")
    parser.add_argument("--dsn", default="", help="a connection string")
    return parser.parse_args()


def parse_identifier(db: psycopg.Connection[Any], name: str) -> sql.Identifier:
    """Parses an SQL name, which may be quoted and schema-qualified."""
    return sql.Identifier(*db.execute("SELECT parse_ident(%s)", [name]).fetchall()[0][0])


def get_primary_key(db: psycopg.Connection[Any], table: str) -> list[sql.Identifier]:
    """Returns the key columns, without the INCLUDE columns that indkey also lists."""
    names = db.execute(
        "SELECT attname FROM pg_index JOIN pg_attribute"
        " ON attrelid = indrelid AND attnum = ANY (indkey[0:indnkeyatts - 1])"
        " WHERE indrelid = %s::regclass AND indisprimary ORDER BY attnum",
        [table],
    ).fetchall()
    if not names:
        sys.exit(f"embed.py: {table} has no primary key")
    return [sql.Identifier(name) for (name,) in names]


def fill_embeddings(db: psycopg.Connection[Any], arguments: argparse.Namespace) -> int:
    key = get_primary_key(db, arguments.table)
    texts = [sql.SQL("s.{}").format(parse_identifier(db, column)) for column in arguments.columns]
    parts: dict[str, sql.Composable] = {
        "source": parse_identifier(db, arguments.table),
        "target": parse_identifier(db, arguments.side_table or arguments.table),
        "into": parse_identifier(db, arguments.into),
        "key": sql.SQL(", ").join(key),
        "key_texts": sql.SQL(", ").join(sql.SQL("{}::text").format(name) for name in key),
        "key_values": sql.SQL(", ").join(sql.SQL(f"${n + 2}") for n in range(len(key))),
        "texts": sql.SQL(", ").join(texts),
        "refresh": sql.Literal(arguments.refresh),
    }

    def format_query(text: str) -> sql.Composed:
        return sql.SQL(text).format(**parts)

    db.execute(
        format_query("SELECT {texts} FROM {source} s LIMIT 0")
    )  # fails before anything changes
    encoder = Encoder(arguments.model, arguments.pooling)
    if arguments.side_table:
        with db.transaction():
            exists = db.execute("SELECT to_regclass(%s)", [arguments.side_table]).fetchall()[0][0]
            if not exists:
                db.execute(
                    format_query("CREATE TABLE {target} AS SELECT {key} FROM {source} LIMIT 0")
                )
                db.execute(format_query("ALTER TABLE {target} ADD PRIMARY KEY ({key})"))
            db.execute(
                format_query(
                    "INSERT INTO {target} ({key}) SELECT {key} FROM {source} ON CONFLICT DO NOTHING"
                )
            )
    try:
        db.execute(format_query("SELECT {into} FROM {target} LIMIT 0"))
    except psycopg.errors.UndefinedColumn:
        db.execute(format_query("ALTER TABLE {target} ADD COLUMN {into} real[]"))

    row_count = 0
    with db.cursor("pending", withhold=True) as pending:
        # Sorting by length minimizes the padding in each batch.
        pending.execute(
            format_query(
                "SELECT concat_ws(' ', {texts}), {key_texts} FROM {source} s JOIN {target} t"
                " USING ({key}) WHERE num_nonnulls({texts}) > 0 AND ({refresh} OR t.{into} IS NULL)"
                " ORDER BY length(concat_ws(' ', {texts}))"
            )
        )
        update = format_query(
            "UPDATE {target} SET {into} = $1::real[] WHERE ({key}) = ({key_values})"
        )
        while rows := pending.fetchmany(BATCH_SIZE):
            vectors = encoder.encode([row[0] for row in rows]).tolist()
            with db.transaction():
                values = [(vector, *row[1:]) for vector, row in zip(vectors, rows, strict=True)]
                psycopg.RawCursor(db).executemany(update, values)
            row_count += len(rows)
    return row_count


def main() -> None:
    arguments = parse_arguments()
    try:
        with psycopg.connect(arguments.dsn, autocommit=True) as db:
            print(f"Rows encoded: {fill_embeddings(db, arguments)}")
    except (psycopg.Error, OSError) as error:
        sys.exit(f"embed.py: {error}")


if __name__ == "__main__":
    main()
