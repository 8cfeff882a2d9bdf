"""Checks that the manual's links lead somewhere, and that its C++ is code that gets compiled."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

CODE_FOLDERS = ["sim", "model", "laws", "scenarios", "tests", "bench", "docs"]


def squeezed(code: str) -> str:
    """Without comments, includes and spacing, in which a page may differ from its source."""
    return re.sub(r"\s+", "", re.sub(r"//.*|#include.*", "", code))


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


def complaints(page: Path, compiled: str) -> Iterator[str]:
    text = page.read_text()
    for block in re.findall(r"^```cpp\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        for paragraph in re.split(r"\n\s*\n|// \.\.\..*", block):
            if squeezed(paragraph) not in compiled:
                yield f"no source file has this code:\n{paragraph}"
    prose = re.sub(r"^```.*?^```|`[^`\n]*`", "", text, flags=re.MULTILINE | re.DOTALL)
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield f"the link {link} leads nowhere"


def main(root: Path) -> int:
    sources = [path for folder in CODE_FOLDERS for path in (root / folder).rglob("*.[ch]pp")]
    compiled = "\n".join(squeezed(path.read_text()) for path in sources)
    pages = [root / "README.md", *sorted((root / "docs").rglob("*.md"))]
    found = [f"{page.relative_to(root)}: {complaint}"
             for page in pages for complaint in complaints(page, compiled)]
    print("\n".join(found) or f"{len(pages)} pages are in order")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
