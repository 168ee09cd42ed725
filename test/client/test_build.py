"""What the Makefile builds, and what it refuses."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, check=False)


class Build(unittest.TestCase):
    def setUp(self) -> None:
        self.tree = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for directory in ("cmake", "include", "scripts", "sql", "src"):
            shutil.copytree(CHECKOUT / directory, self.tree / directory)
        for file in ("Makefile", "cxxflags.txt", "ree.control", "ree_workers.control"):
            shutil.copy(CHECKOUT / file, self.tree)

    def test_an_include_against_the_layers_fails(self) -> None:
        for file, line in [
            ("src/storage/wrong.cpp", '#include "ree/discovery/discover.h"'),
            ("include/ree/common/wrong.h", '#include "../storage/table.h"'),
            ("src/cleaning/wrong.h", "#include <postgres.h>"),
            ("src/cleaning/wrong.h", '#include "discovery/search/lattice.h"'),
        ]:
            (self.tree / file).write_text(line + "\n")
            result = run("make", "-C", self.tree)
            self.assertNotEqual(result.returncode, 0)
            self.assertIn(line, result.stderr)
            (self.tree / file).unlink()

    def test_it_makes_no_bitcode_and_no_code_for_this_processor_alone(self) -> None:
        commands = run("make", "-C", self.tree, "--dry-run", "install").stdout
        self.assertIn("-std=c++23", commands)
        self.assertNotRegex(commands, r"emit-llvm|bitcode|-march")

    def test_an_older_compiler_gets_one_message_before_anything_is_built(self) -> None:
        compiler = self.tree / "old-g++"
        compiler.write_text('#!/bin/sh\nexec g++ -U__GNUC__ -D__GNUC__=12 "$@"\n')
        compiler.chmod(0o755)
        result = run("make", "-j4", "-C", self.tree, f"CXX={compiler}")
        self.assertNotEqual(result.returncode, 0)
        self.assertEqual(result.stderr.count("ree needs GCC 16 or later"), 1)
        self.assertEqual(list(self.tree.glob("build/**/*.o")), [])

    def test_the_library_loads_no_runtime_of_the_compiler(self) -> None:
        dependencies = run("readelf", "--dynamic", CHECKOUT / "ree.so").stdout
        self.assertIn("libc.so", dependencies)
        self.assertNotRegex(dependencies, r"libstdc\+\+|libgomp|libgcc_s")
        # PGXS adds the directory of a server that is installed outside the system's paths.
        server_directory = run(os.environ.get("PG_CONFIG", "pg_config"), "--libdir").stdout.strip()
        for paths in re.findall(r"Library r(?:un)?path: \[(.*)\]", dependencies):
            self.assertEqual(set(paths.split(":")), {server_directory})

    def test_the_library_shows_only_its_entry_points(self) -> None:
        listed = run("nm", "--dynamic", "--defined-only", "--just-symbols", CHECKOUT / "ree.so")
        self.assertIn("ree_discover", listed.stdout)
        for symbol in listed.stdout.split():
            self.assertRegex(symbol, r"^(Pg_magic_func|_PG_init|(pg_finfo_)?ree_\w+)$")
