"""Whoever has run only scripts/demo can install."""

import re
import subprocess
import unittest
from pathlib import Path

from fake_gpu import TREE

DEMO = Path(__file__).resolve().parents[2] / "scripts/demo"


@unittest.skipUnless((TREE / "build.ninja").exists(), "only Ninja can list a target's commands")
class Demo(unittest.TestCase):
    def test_it_builds_everything_that_is_installed(self):
        targets = re.search(r"if can_record; then compile (.*?);", DEMO.read_text())[1].split()
        commands = subprocess.check_output(["ninja", "-C", TREE, "-t", "commands", *targets], text=True)
        rules = "".join(path.read_text() for path in TREE.glob("*/cmake_install.cmake"))
        rules += "".join(path.read_text() for path in TREE.glob("src/*/cmake_install.cmake"))
        built = set(re.findall(rf'FILES "{re.escape(str(TREE))}/([^"]+)"', rules))
        self.assertIn("bin/uvmprof", built)
        self.assertEqual([path for path in built if path not in commands], [])
