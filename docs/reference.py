"""MkDocs hooks that fill reference.md with every public name."""

import re
from typing import Any

from sedadapt import _HOMES

_TOOLKIT = "## The toolkit\n\n::: sedadapt.toolkit\n    options: {show_root_heading: false, heading_level: 3}"


def on_page_markdown(markdown: str, *, page: Any, **_: Any) -> str:
    if page.file.src_uri != "reference.md":
        return markdown
    entries = {name: f"::: sedadapt.{home}.{name}" for name, home in sorted(_HOMES.items())}
    functions, classes = ([each for name, each in entries.items() if name.islower() == low] for low in (True, False))
    return "\n\n".join([markdown, "## Functions", *functions, "## Classes", *classes, _TOOLKIT])


def on_page_content(html: str, **_: Any) -> str:
    """Docstrings mark names with Sphinx's roles."""
    return re.sub(r":(func|class|meth):(?=<code>)", "", html)
