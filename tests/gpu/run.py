#!/usr/bin/env python3
"""Runs the GPU tests: all of them, or those named as for unittest. Exits with 77 where there is no GPU."""

import sys
import unittest
from pathlib import Path

from harness import gpu_is_missing

if __name__ == "__main__":
    if gpu_is_missing():
        print("skipped: no GPU")
        sys.exit(77)
    modules = sorted(path.stem for path in Path(__file__).parent.glob("test_*.py"))
    unittest.main(
        module=None,
        argv=sys.argv if sys.argv[1:] else [*sys.argv, *modules],
        defaultTest=modules,
        verbosity=2,
    )
