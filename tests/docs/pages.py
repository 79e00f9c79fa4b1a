"""Reads the commands and links out of the manual. docs/contributing.md has the convention."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])

_MARK = r"(?:<!-- (?P<mark>[^\n]*) -->\n+)?"
_FENCED = r"^(?P<indent> *)```(?P<language>\w*)\n(?P<fenced>.*?)^(?P=indent)```$"
_INDENTED = r"(?<=\n\n)(?P<indented>    uvmprof [^\n]*\n(?:    [^\n]*\n)*)"
_BLOCK = re.compile(f"{_MARK}(?:{_FENCED}|{_INDENTED})", re.MULTILINE | re.DOTALL)


@dataclass
class Block:
    line: int
    language: str
    text: str
    mark: str

    @property
    def skipped(self):
        return self.mark.startswith("not run: ")

    @property
    def status(self):
        return int(self.mark.split()[-1]) if self.mark.startswith("exits with ") else 0

    @property
    def script(self):
        """What a reader would type, or None if the block is not for a shell."""
        if self.language == "console":
            return "\n".join(re.findall(r"^ *\$ ((?:.*\\\n)*.*)", self.text, re.MULTILINE))
        return self.text if self.language in ("sh", "bash", "shell") else None


def blocks(text):
    for found in _BLOCK.finditer(text):
        language = "sh" if found["indented"] else found["language"]
        line = text.count("\n", 0, found.start()) + 1
        yield Block(line, language, found["indented"] or found["fenced"], found["mark"] or "")


def prose(text):
    return _BLOCK.sub("", text)


def inline_commands(text):
    """The code spans that name a profile and have no placeholder in capitals."""
    spans = (" ".join(span.split()).replace("\\|", "|") for span in re.findall(r"`([^`]+)`", prose(text)))
    return [
        span
        for span in spans
        if re.match(r"uvmprof \w+ \S+\.db\b", span) and not re.search(r" [A-Z]+\b|\.\.\.", span.split('"')[0])
    ]


def links(text):
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(text)))
    return [target for target in targets if not re.match(r"\w+:", target)]


def anchors(text):
    headings = re.findall(r"^#+ (.*)", prose(text), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
