"""Dependencies point one way. All layers share one include path, so the build alone would not notice."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# What each folder may include besides itself and base.
MAY_USE = {
    "src/base": {"fmt"},
    "src/record": set(),
    "src/uvm": {"record"},
    "src/collector": {"record", "uvm", "cuda"},
    "src/cupti": {"collector", "record", "cuda"},
    "src/run": {"record", "uvm", "fmt", "nlohmann"},
    "src/symbols": {"libdw", "fmt", "nlohmann"},
    "src/store": {"sqlite", "fmt"},
    "src/profile": {"record", "store", "sqlite", "fmt"},
    "src/wording": {"record", "store", "profile", "fmt"},
    "src/import": {"record", "store", "sqlite", "fmt"},
    "src/analysis": {"record", "symbols", "store", "profile", "wording", "sqlite", "fmt", "nlohmann"},
    "src/report": {"record", "store", "profile", "wording", "sqlite", "fmt", "nlohmann"},
    "cli": {
        "record",
        "uvm",
        "run",
        "import",
        "analysis",
        "store",
        "profile",
        "wording",
        "report",
        "boost",
        "fmt",
        "nlohmann",
    },
}
LIBRARY_HEADERS = {
    "cuda": r"cuda|cupti|nvtx3/",
    "libdw": r"elfutils/|dwarf\.h|gelf\.h|libelf\.h",
    "sqlite": r"sqlite3",
    "boost": r"boost/",
    "fmt": r"fmt/",
    "nlohmann": r"nlohmann/",
}


def uses(source):
    text = source.read_text(encoding="utf-8")
    layers = set(re.findall(r'^#include "([^/"]+)/', text, re.MULTILINE))
    libraries = {name for name, header in LIBRARY_HEADERS.items() if re.search(f"#include <({header})", text)}
    return layers | libraries


def sources(folder):
    return sorted(folder.rglob("*.[ch]pp"))


class Layers(unittest.TestCase):
    def test_every_layer_is_listed(self):
        layers = {f"src/{folder.name}" for folder in (ROOT / "src").iterdir() if sources(folder)}
        self.assertEqual(layers | {"cli"}, set(MAY_USE))

    def test_each_includes_only_what_it_may_use(self):
        for folder, allowed in MAY_USE.items():
            for source in sources(ROOT / folder):
                with self.subTest(str(source.relative_to(ROOT))):
                    self.assertEqual(uses(source) - allowed - {"base", Path(folder).name}, set())


if __name__ == "__main__":
    unittest.main()
