"""Sample output is what the program prints for a real recording, and quoted code is in its file."""

import os
import re
import shlex
import subprocess
import tempfile
import unittest
from pathlib import Path

import pages

UVMPROF = Path(os.environ["UVMPROF_TREE"]) / "bin/uvmprof"
LOOKS_LIKE_OUTPUT = re.compile(
    r"^(Finding \d|Crash:|Warning:|Recording  |uvmprof: |By [a-z ]+$)", re.MULTILINE
)


def first_missing(sample, text):
    """The first stretch of the sample that the text lacks. Spacing and line breaks do not count."""
    rest = f" {' '.join(text.split())} "
    for stretch in re.split(r"^ *(?:\.\.\.|\$ .*)$", sample, flags=re.MULTILINE):
        if not stretch.strip():
            continue
        _, found, rest = rest.partition(f" {' '.join(stretch.split())} ")
        if not found:
            return stretch
        rest = " " + rest
    return None


def all_blocks():
    return [(page, block) for page in pages.PAGES for block in pages.blocks(page.read_text())]


class Matching(unittest.TestCase):
    def test_allows_other_wrapping_and_marked_gaps(self):
        self.assertIsNone(first_missing("$ command\na  b\nc\n...\ne\n", "a\n b c\nd\ne\nf"))

    def test_refuses_anything_else(self):
        for sample in ("cost 12", "cost ms", "ms\n...\ncost"):
            with self.subTest(sample):
                self.assertIsNotNone(first_missing(sample, "cost 120 ms"))


class Samples(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def uvmprof(self, *arguments, status=0):
        result = subprocess.run(
            [UVMPROF, *arguments], cwd=self.folder, capture_output=True, text=True, timeout=120
        )
        self.assertEqual(result.returncode, status, result.stderr)
        return result.stderr if status else result.stdout

    def profile_of(self, pattern):
        journals = sorted(pages.ROOT.glob(pattern))
        self.assertTrue(journals, f"no journal matches {pattern}")
        profiles = [f"{journal.stem}.db" for journal in journals]
        for journal, profile in zip(journals, profiles):
            self.uvmprof("recover", journal, "-o", profile, "--force")
        if len(profiles) == 1:
            return profiles[0]
        merged = f"merged-{profiles[0]}"
        self.uvmprof("merge", *profiles, "-o", merged, "--force")
        return merged

    def check_marked(self, mark, text_of):
        marked = [(page, block) for page, block in all_blocks() if block.mark.startswith(mark)]
        self.assertTrue(marked)
        for page, block in marked:
            with self.subTest(page=page.name, line=block.line):
                text = text_of(block.mark.removeprefix(mark))
                missing = first_missing(block.text, text)
                self.assertTrue(missing is None, f"\nThe page has:\n{missing}\nThat is not in:\n{text}")

    def test_output_is_the_programs(self):
        def output_of(arguments):
            words = shlex.split(arguments)
            return self.uvmprof(*(self.profile_of(it) if it.endswith(".journal") else it for it in words))

        self.check_marked("output of: ", output_of)

    def test_refusals_are_the_programs(self):
        def refusal_of(arguments):
            command, file = arguments.split()
            (self.folder / file).write_text("Some other format.\n")
            return self.uvmprof(command, file, status=1)

        self.check_marked("refusal of: ", refusal_of)

    def test_quotations_are_in_their_files(self):
        self.check_marked("quoted from: ", lambda path: (pages.ROOT / path).read_text())

    def test_no_sample_goes_unchecked(self):
        for page, block in all_blocks():
            if LOOKS_LIKE_OUTPUT.search(block.text):
                with self.subTest(page=page.name, line=block.line):
                    self.assertRegex(block.mark, "^(output|refusal) of: ")
