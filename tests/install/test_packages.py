"""Each way to install gives a uvmprof that does its job from a folder outside the checkout."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from fake_gpu import APP, TREE, FakeGpuTest

ROOT = Path(__file__).resolve().parents[2]
RUNTIME = re.compile(r"lib(c|m|dl|rt|util|pthread|gcc_s|stdc\+\+|[a-z]+san)\.so")

records = unittest.skipUnless(APP.exists(), "this build has no collector")
with_dpkg = unittest.skipUnless(shutil.which("dpkg-shlibdeps"), "packages are made with dpkg")


def output(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def libraries(path):
    """Where each library that is not the C or C++ runtime is found."""
    found = re.findall(r"(\S+) => (.*?)(?: \(0x\w+\))?$", output("ldd", path), re.MULTILINE)
    return {name: Path(place).resolve() for name, place in found if not RUNTIME.match(name)}


def setUpModule():
    global SCRATCH
    scratch = tempfile.TemporaryDirectory()
    unittest.addModuleCleanup(scratch.cleanup)
    SCRATCH = Path(scratch.name).resolve()


def package(pattern):
    folder = SCRATCH / "dist"
    if not folder.exists():
        output(ROOT / "packaging/make_packages.sh", TREE, folder, env={**os.environ, "XZ_LEVEL": "0"})
    return next(folder.glob(pattern))


class Installed:
    """What every installation does. `install` gives its prefix, which is then moved."""

    @classmethod
    def setUpClass(cls):
        folder = Path(tempfile.mkdtemp(dir=SCRATCH))
        cls.prefix = cls.install(folder).rename(folder / "moved elsewhere")
        cls.uvmprof = folder / "link"
        cls.uvmprof.symlink_to(cls.prefix / "bin/uvmprof")
        cls.private = cls.prefix / "lib/uvmprof"

    @records
    def test_records_a_program(self):
        result = self.execute(self.uvmprof, "run", "-o", "app.db", APP, "upload", "truth")
        self.assert_whole(self.profile(result, self.folder / "app.db"))

    @records
    def test_finds_its_own_collector_and_cupti(self):
        collector = self.private / "libuvmprof-collector.so"
        self.assertRegex(
            self.execute(self.uvmprof, "doctor", fake=None).stdout, f"ok +{re.escape(str(collector))}"
        )
        self.assertEqual([place.parent for place in libraries(collector).values()], [self.private])
        self.assertTrue(os.access(self.private / "self_test", os.X_OK))
        self.assertTrue((self.private / "python/sitecustomize.py").exists())

    def test_reads_a_recording(self):
        journal = ROOT / "examples/recordings/upload_by_fault.journal"
        result = self.execute(self.uvmprof, "recover", journal, "-o", "app.db", fake=None)
        profile = self.profile(result, self.folder / "app.db")
        self.assertIn("upload_by_fault", profile.column("SELECT kind FROM findings"))

    def test_searches_no_folder_of_the_machine_that_built_it(self):
        for path in (self.uvmprof, *self.private.glob("libuvmprof*"), *self.private.glob("self_test")):
            for folders in re.findall(r"R(?:UN)?PATH.*\[(.*)\]", output("readelf", "-d", path)):
                self.assertTrue(all(each.startswith("$ORIGIN") for each in folders.split(":")), folders)

    def test_has_its_manual_completion_and_licence(self):
        for pattern in (
            "man/man1/uvmprof.1*",
            "bash-completion/completions/uvmprof",
            "zsh/*/_uvmprof",
            "doc/uvmprof/LICENSE",
            "doc/uvmprof/docs/commands.md",
        ):
            self.assertGreater(next(self.prefix.glob(f"share/{pattern}")).stat().st_size, 0, pattern)


class CMakeInstall(Installed, FakeGpuTest):
    @staticmethod
    def install(folder):
        output(os.environ["CMAKE"], "--install", TREE, "--prefix", folder / "prefix")
        return folder / "prefix"


@with_dpkg
class Deb(Installed, FakeGpuTest):
    @staticmethod
    def install(folder):
        output("dpkg-deb", "--extract", package("*.deb"), folder)
        return folder / "usr"

    def test_depends_on_its_libraries(self):
        depends = output("dpkg-deb", "--field", package("*.deb"), "Depends")
        for name in ("libsqlite3", "libdw", "libboost-program-options", "libzstd"):
            self.assertIn(name, depends)


@with_dpkg
class Tarball(Installed, FakeGpuTest):
    @staticmethod
    def install(folder):
        output("tar", "-C", folder, "-xf", package("*.tar.xz"))
        return next(folder.iterdir())

    def test_brings_every_library_and_its_licence(self):
        found = libraries(self.prefix / "bin/uvmprof")
        self.assertEqual({place.parent for place in found.values()}, {self.private / "bundled"})
        licences = self.prefix / "share/doc/uvmprof/licenses"
        for name in found:
            self.assertIn(name, (licences / "SOURCES").read_text())
        self.assertIn("LGPL-3", [path.name for path in licences.iterdir()])

    @records
    def test_keeps_its_libraries_from_the_program(self):
        script = (
            "import ctypes, os\n"
            "ctypes.CDLL('libcuda.so.1').cuInit(0)\n"
            "ctypes.CDLL('libsqlite3.so.0')\n"
            "print(os.environ, open('/proc/self/maps').read())"
        )
        seen = self.execute(self.uvmprof, "run", "python3", "-c", script).stdout
        self.assertRegex(seen, r"r-xp .*libuvmprof-collector")
        self.assertIn("libsqlite3", seen)
        self.assertNotIn("bundled", seen)
