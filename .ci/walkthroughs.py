"""Run the ``sh`` and ``python`` blocks of each walk-through in order, in an empty folder of its own.

A page's Python blocks share their names, and each shell block is a new bash. A block is left out if the line before it
is a comment that gives the reason, such as ``<!-- not run: needs a microphone -->``.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from markdown_it import MarkdownIt

PAGES = sorted(Path(__file__).parents[1].glob("docs/walkthroughs/*.md"))
MOST_SECONDS = 900


def program(page: str) -> str:
    """A Python program in which each block starts on the line that it has in the page."""
    tokens, lines = MarkdownIt().parse(page), [""] * len(page.splitlines())
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type != "fence" or (before and before.content.startswith("<!-- not run:")):
            continue
        first = token.map[0] + 1
        if token.info == "python":
            lines[first : first + token.content.count("\n")] = token.content.splitlines()
        elif token.info == "sh":
            lines[first] = (
                f"import subprocess; subprocess.check_call({['bash', '-euo', 'pipefail', '-c', token.content]})"
            )
    return "\n".join(lines)


def passes(page: Path, *, show: bool) -> bool:
    start, path = time.monotonic(), os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    with tempfile.TemporaryDirectory() as scratch:
        (script := Path(scratch, f"{page.stem}_md.py")).write_text(program(page.read_text("utf-8")), "utf-8")
        (folder := Path(scratch, "empty")).mkdir()
        done = subprocess.run(
            [sys.executable, "-u", script],
            cwd=folder,
            env=os.environ | {"PATH": path, "TFDS_DATA_DIR": str(Path(scratch, "tfds"))},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=MOST_SECONDS,
        )
    outcome = f"{page.name}: {'failed' if done.returncode else 'passed'} in {time.monotonic() - start:.0f} s"
    print(done.stdout + outcome if show or done.returncode else outcome, flush=True)
    return not done.returncode


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", type=Path, default=PAGES)
    parser.add_argument("--show", action="store_true", help="print the output of pages that pass, too")
    given = parser.parse_args()
    with ThreadPoolExecutor(2) as pool:
        return int(not all(list(pool.map(lambda page: passes(page, show=given.show), given.pages))))


if __name__ == "__main__":
    sys.exit(main())
