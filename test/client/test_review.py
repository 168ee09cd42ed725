"""The command review, in a pseudoterminal."""

import os
import pty
import re
import select
import signal
import subprocess
import termios
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager

from support import DatabaseTest

TIMEOUT_SECONDS = 60
STYLE_OR_PROGRESS = re.compile(r"\x1b\[\d+m|\r[^\r\n]*\x1b\[K")


class Terminal:
    """A process whose controlling terminal is a new pseudoterminal."""

    def __init__(self, command: list[str], width: int) -> None:
        self.master, self.slave = pty.openpty()
        termios.tcsetwinsize(self.slave, (24, width))
        self.initial_mode = termios.tcgetattr(self.slave)
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command],
            stdin=self.slave,
            stdout=self.slave,
            stderr=self.slave,
            env={**os.environ, "TERM": "xterm"},
        )

    def read_until(self, ending: str = "> ") -> str:
        """Returns the new output, without the client's own styles and progress bar."""
        output = b""
        while not output.endswith(ending.encode()):
            if not select.select([self.master], [], [], TIMEOUT_SECONDS)[0]:
                raise TimeoutError(output)
            output += os.read(self.master, 65536)
        return STYLE_OR_PROGRESS.sub("", output.decode()).replace("\r\n", "\n")

    def send_keys(self, keys: str, ending: str = "> ") -> str:
        os.write(self.master, keys.encode())
        return self.read_until(ending)


class ReviewTest(DatabaseTest):
    @contextmanager
    def start_review(self, *arguments: str, width: int = 80, status: int = 0) -> Iterator[Terminal]:
        """Asserts at the end that the client exits with `status` and has restored the terminal."""
        terminal = Terminal(["ree", "review", "-d", self.database, *arguments], width)
        try:
            yield terminal
            self.assertEqual(terminal.process.wait(TIMEOUT_SECONDS), status)
            self.assertEqual(termios.tcgetattr(terminal.master), terminal.initial_mode)
        finally:
            terminal.process.kill()
            terminal.process.wait()
            os.close(terminal.master)
            os.close(terminal.slave)

    def test_keys_save_decisions(self) -> None:
        self.sql("""CREATE TABLE sales AS
                    SELECT i AS id, i * 37 % 900 AS net, i * 11 % 23 AS tax,
                           i * 37 % 900 + i * 11 % 23 AS total
                    FROM generate_series(1, 300) i;
                    SELECT FROM ree_discover('sales', predicates => '{arithmetic,unique}')""")
        decisions = "SELECT status, note FROM ree_rules WHERE kind = 'arithmetic'"
        with self.start_review("--kind", "arithmetic") as terminal:
            card = terminal.read_until()
            self.assertRegex(card, r"total = net \+ tax\nIn sales, total equals")
            self.assertRegex(card, r"total +net +tax\n +48 +37 +11\n(.+\n){2}\n")
            self.assertRegex(terminal.send_keys("m"), r"total +net +tax\n(.+\n){12}\n")
            terminal.send_keys("n", "Note: ")
            terminal.send_keys("it's right\r")
            terminal.send_keys("a", "1 accepted, 0 rejected, 0 undecided\r\n")
        self.assertEqual(self.sql(decisions), "accepted|it's right")
        with self.start_review("--kind", "arithmetic") as terminal:
            terminal.read_until("No undecided rule matches.\r\n")

        with self.start_review("1", "2") as terminal:
            terminal.read_until()
            self.assertIn("[2/2]", terminal.send_keys("r"))
            self.assertRegex(terminal.send_keys("\x1b[D"), r"\[1/2\] .* rejected")
            terminal.send_keys("a")
            terminal.send_keys("q", "1 accepted, 0 rejected, 1 undecided\r\n")
        self.assertEqual(self.sql("SELECT status FROM ree_rules WHERE rule_id = 1"), "accepted")

    def test_failure_is_repaired_only_after_confirmation_or_acknowledged(self) -> None:
        city = "SELECT city FROM towns WHERE id = 2"
        self.sql("UPDATE towns SET city = 'Nowhere' WHERE id = 2")
        with self.start_review("--failures") as terminal:
            self.assertRegex(terminal.read_until(), r"id +city +zip\n 2 +Nowhere +Z2\n\n")
            self.assertRegex(
                terminal.send_keys("f"), r"id=2 +city +Nowhere +City 2 .*\n\nChange 1 cell"
            )
            terminal.send_keys("n")
            self.assertEqual(self.sql(city), "Nowhere")
            terminal.send_keys("f")
            self.assertIn('"ree undo 1"', terminal.send_keys("y", "0 undecided\r\n"))
        self.assertEqual(self.sql(city), "City 2")
        self.ree("undo", "1")
        self.ree("check", status=1)
        with self.start_review("--failures", "towns") as terminal:
            terminal.read_until()
            terminal.send_keys("k", "1 acknowledged, 0 rejected, 0 undecided\r\n")
        self.ree("check")

    def test_data_stays_text_and_fits_a_narrow_terminal(self) -> None:
        self.sql(r"UPDATE towns SET city = U&'\009B2J\202E' || repeat('東京', 99) WHERE id = 2")
        for width in [12, 31, 200]:
            with self.start_review("1", "2", width=width) as terminal:
                output = terminal.read_until() + terminal.send_keys("s")
                terminal.send_keys("q", "undecided\r\n")
            self.assertNotRegex(output, "[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")
            for escaped in [r"\x1b[2J", r"\x9b2J\u202e東京"]:
                self.assertIn(escaped, re.sub(r"\s", "", output))
            for line in output.splitlines():
                wide_count = sum(unicodedata.east_asian_width(c) == "W" for c in line)
                self.assertLessEqual(len(line) + wide_count, width, line)

    def test_every_exit_restores_the_terminal_and_decides_nothing(self) -> None:
        for keys, status in [("\x03", 130), ("\x04", 0)]:
            with self.start_review("1", status=status) as terminal:
                terminal.read_until()
                self.assertNotEqual(termios.tcgetattr(terminal.slave), terminal.initial_mode)
                os.write(terminal.master, keys.encode())
        for number, status in [(signal.SIGTERM, 130), (signal.SIGHUP, -signal.SIGHUP)]:
            with self.start_review("1", status=status) as terminal:
                terminal.read_until()
                # Pasted text and an escape sequence that ends in "r" are not keys.
                os.write(terminal.master, b"\x1bOrrrr")
                self.assertEqual(select.select([terminal.master], [], [], 0.1)[0], [])
                terminal.process.send_signal(number)
        self.assertEqual(self.sql("SELECT DISTINCT status FROM ree_rules"), "accepted")
        self.assertIn("needs a terminal", self.ree("review", status=2))
