"""Links resolve, and the generated page is current."""

import os
import subprocess
import unittest
from pathlib import Path

import pages

UVMPROF = Path(os.environ["UVMPROF_TREE"]) / "bin/uvmprof"

SAMPLE = """# A `title`, here

Try `uvmprof report a.db`, not `uvmprof report a.db --by GROUP`. See [this](b.md#c) and `[no](link)`.

<!-- not run: it needs a GPU -->
```sh
# no heading
```

<!-- exits with 3 -->
```console
$ first \\
  second
output
```

    uvmprof doctor
"""


class Reading(unittest.TestCase):
    def test_finds_blocks_and_their_marks(self):
        found = [(block.script, block.skipped, block.status) for block in pages.blocks(SAMPLE)]
        expected = [
            ("# no heading\n", True, 0),
            ("first \\\n  second", False, 3),
            ("    uvmprof doctor\n", False, 0),
        ]
        self.assertEqual(found, expected)

    def test_finds_the_rest_only_in_prose(self):
        self.assertEqual(pages.inline_commands(SAMPLE), ["uvmprof report a.db"])
        self.assertEqual(pages.links(SAMPLE), ["b.md#c"])
        self.assertEqual(pages.anchors(SAMPLE), {"a-title-here"})


class Manual(unittest.TestCase):
    def test_links_resolve(self):
        for page in pages.PAGES:
            for link in pages.links(page.read_text()):
                with self.subTest(page=page.name, link=link):
                    name, _, anchor = link.partition("#")
                    target = page.parent / name if name else page
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, pages.anchors(target.read_text()))

    def test_the_page_of_commands_is_current(self):
        printed = subprocess.check_output([UVMPROF, "manual", "--format", "markdown"], text=True)
        self.assertTrue(
            printed == (pages.ROOT / "docs/commands.md").read_text(),
            "Run: build/bin/uvmprof manual --format markdown > docs/commands.md",
        )
