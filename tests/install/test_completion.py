"""The man page and both shells' completion, as man and the shells read them."""

import os
import pty
import re
import select
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from fake_gpu import TREE, UVMPROF

SHARE = TREE / "share"


def help_text(*command):
    return subprocess.check_output([UVMPROF, *command, "--help"], text=True)


COMMANDS = re.findall(r"^  (\w+)", help_text(), re.MULTILINE)


def options(command):
    return set(re.findall(r"^  (?:-\w \[ )?(--[\w-]+)", help_text(command), re.MULTILINE))


@unittest.skipUnless(shutil.which("groff"), "groff is not installed")
class ManPage(unittest.TestCase):
    def test_has_every_command_and_option_and_no_warning(self):
        command = ["groff", "-man", "-ww", "-Tascii", "-P-cbou", SHARE / "man/man1/uvmprof.1"]
        page = subprocess.run(command, capture_output=True, text=True, check=True)
        self.assertEqual(page.stderr, "")
        for name in COMMANDS:
            self.assertIn(f"$ uvmprof {name}" if name != "completion" else "completion bash", page.stdout)
            for option in options(name):
                self.assertIn(option, page.stdout)


class Bash(unittest.TestCase):
    def offered(self, *words):
        script = """source "$0"; COMP_WORDS=(uvmprof "$@"); COMP_CWORD=$#
                    _uvmprof uvmprof "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
        command = ["bash", "-c", script, SHARE / "bash-completion/completions/uvmprof", *words]
        return set(subprocess.check_output(command, text=True).split())

    def test_offers_commands_and_their_options(self):
        self.assertEqual(self.offered(""), {*COMMANDS, "--help", "--version"})
        for name in COMMANDS:
            self.assertEqual(self.offered(name, "--"), options(name))

    def test_offers_an_options_values(self):
        self.assertEqual(self.offered("run", "--source", ""), {"auto", "driver", "cupti"})
        self.assertEqual(self.offered("run", "--source", "=", "d"), {"driver"})

    def test_leaves_files_and_the_programs_options_to_the_shell(self):
        self.assertEqual(self.offered("report", "a"), set())
        self.assertEqual(self.offered("run", "--", "./app", "--"), set())


@unittest.skipUnless(shutil.which("zsh"), "zsh is not installed")
class Zsh(unittest.TestCase):
    def completed(self, typed):
        """What an interactive zsh runs after that is typed, then Tab and Enter."""
        terminal, other_end = pty.openpty()
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "profile.db").touch()
            Path(folder, ".zshrc").write_text(
                f"fpath+=('{SHARE}/zsh/site-functions'); autoload compinit; compinit -uD\n"
                'uvmprof() { print -r -- "$*" > ran; exit }; PS1=ready'
            )
            streams = dict.fromkeys(("stdin", "stdout", "stderr"), other_end)
            environment = {**os.environ, "ZDOTDIR": folder, "TERM": "dumb"}
            shell = subprocess.Popen(
                ["zsh", "-di"], **streams, cwd=folder, env=environment, start_new_session=True
            )
            try:
                shown = b""
                while b"ready" not in shown and select.select([terminal], [], [], 60)[0]:
                    shown += os.read(terminal, 4096)
                os.write(terminal, f"uvmprof {typed}\t\n".encode())
                shell.wait(60)
            finally:
                shell.kill()
                os.close(terminal)
                os.close(other_end)
            return Path(folder, "ran").read_text().strip()

    def test_completes_commands_options_values_and_files(self):
        self.assertEqual(self.completed("recov"), "recover")
        self.assertEqual(self.completed("run --forc"), "run --force")
        self.assertEqual(self.completed("run --source dr"), "run --source driver")
        self.assertEqual(self.completed("report prof"), "report profile.db")
