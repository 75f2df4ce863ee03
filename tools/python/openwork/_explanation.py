"""The result of Model.explain, as data and as text."""

from collections.abc import Iterator
from typing import Any


class Explanation(dict[str, Any]):
    """A dict with the keys of `openwork explain --json`, which prints as text."""

    __module__ = "openwork"

    def __repr__(self) -> str:
        lines = _rule_lines(self) if "rule" in self else _value_lines(self)
        return "\n".join(map(printable, lines))


def printable(text: str) -> str:
    """Escapes the control characters that a model's names may hold."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _value_lines(explanation: Explanation) -> Iterator[str]:
    for value in explanation["values"]:
        yield f"'{value['name']}' is {value['type']}"
        yield f"  why     {value['reason']}"
        if value.get("remedy"):
            yield f"  remedy  {value['remedy']}"
        for i, step in enumerate(value["chain"]):
            rules = f", by {', '.join(step['rules'])}" if step["rules"] else ""
            yield f"  {'' if i else 'chain':8}{step['value']} ({step['op']}) is {step['type']}{rules}"


def _rule_lines(explanation: Explanation) -> Iterator[str]:
    fired = explanation["fired"]
    yield f"Rule '{explanation['rule']}' fired {len(fired)} time{'' if len(fired) == 1 else 's'}."
    for place in fired:
        yield f"  fired   {place['node']} ({place['op']})"
    for place in explanation["misses"]:
        yield f"  missed  {place['node']} ({place['op']}): {place['reason']}"
