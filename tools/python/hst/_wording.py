"""The engine's messages, with keywords in place of the commands' flags."""

import re

from . import _native

_VALUES = {name: values for name, values, _ in _native.setting_rows()}
# A flag stands apart, so the same letters in a file's name are left. The word after it may be its value.
_FLAG = re.compile(r"(?<![^\s(])--([a-z]+(?:-[a-z]+)*)(?![\w/=-]|\.\w)(?: (?!--)([\w|=:,.+-]*\w))?")


def _literal(name: str, word: str) -> str | None:
    """Of a word that is the flag's value."""
    choices = re.split("[|,]", _VALUES.get(name, ""))
    if re.fullmatch(r"-?\d+(\.\d+)?(e[+-]?\d+)?|[A-Z_]+", word):
        return word
    is_value = re.match(r"-?\d|[A-Z]+[:,=]|[a-z-]+=", word) or set(re.split("[|,]", word)) <= set(choices)
    return f'"{word}"' if is_value else None


def _keyword(match: re.Match[str]) -> str:
    name, word = match.groups()
    keyword, rest = name.replace("-", "_"), f" {word}" if word else ""
    if _VALUES.get(name) == "":
        return f"{keyword}=True{rest}"
    literal = word and _literal(name, word)
    return f"{keyword}={literal}" if literal else keyword + rest


def with_keywords(message: str) -> str:
    return _FLAG.sub(_keyword, message.replace("hst-recon --help", "help(hst.FileSettings)"))
