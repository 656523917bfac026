"""The page's ES modules as one script, since a single file has nowhere to import from."""

import re
from importlib.resources import files

_IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w-]+\.js)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)


def bundle(entry: str) -> str:
    """Each module after those that it imports. They share one scope, so their names must differ."""
    texts: dict[str, str] = {}

    def add(name: str) -> None:
        if name not in texts:
            text = (files(__package__) / "data" / name).read_text(encoding="utf-8")
            for imported in _IMPORT.findall(text):
                add(imported)
            texts[name] = _EXPORT.sub("", _IMPORT.sub("", text))

    add(entry)
    return "\n".join(texts.values())
