"""What a table's cell holds: nothing, a label, a number or a list, however it was written."""

import ast
import json
import math
import re
import unicodedata
import warnings
from dataclasses import dataclass
from typing import Any

NOT_TEXT = re.compile(r"[\0\ud800-\udfff]")  # JSON can spell these, and UTF-8 text cannot
MISSING_MARKS = frozenset(["NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"])

_SPACES = " \u00a0\u202f'"  # which group digits in any language
_WITH_POINT = re.compile(
    rf"[-+]?(([0-9]+|[1-9][0-9]{{0,2}}([,{_SPACES}][0-9]{{3}})+)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?"
)
_WITH_COMMA = re.compile(
    rf"[-+]?([0-9]+|[1-9][0-9]{{0,2}}([.{_SPACES}][0-9]{{3}})+)(,[0-9]+)?([eE][-+]?[0-9]+)?"
)
_WHOLE = re.compile(r"([-+]?[0-9]+)\.0+")
_STRING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_BARE = r"[-+]?[0-9.]+(?:e[-+]?[0-9]+)?|None|nan|NaN|<NA>|True|False"
# One item of a list as Python or NumPy prints it. NumPy puts no comma between items.
_ITEM = re.compile(rf"\s*(np\.\w+\()?({_STRING}|{_BARE})(?(1)\))(?:\s*,\s*|\s+|$)")
_CONSTANTS = {"None": None, "nan": None, "NaN": None, "<NA>": None}


def is_missing(value: object) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or (isinstance(value, float) and math.isnan(value))


def plain(value: Any) -> Any:
    """Turn NumPy's and torch's arrays and numbers into Python's own."""
    return value.tolist() if hasattr(value, "tolist") else value


def as_label(value: object) -> str | None:
    """Spell a value as text. A class is ``1``, though pandas makes it ``1.0`` beside a gap."""
    value = plain(value)
    if is_missing(value):
        return None
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)
    text = unicodedata.normalize("NFC", str(value).strip())
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else text


def as_list(value: object) -> list[Any] | None:
    """Return a list, also from text as JSON, Python or NumPy writes one, or else None."""
    value = plain(value)
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if not isinstance(value, str):
        return None
    text = value.strip()
    if text[:1] + text[-1:] != "[]" and (text[:1] + text[-1:] != "()" or "," not in text):
        return None
    try:
        return list(json.loads(text))
    except (ValueError, RecursionError):
        return _printed_items(text[1:-1].strip())


def is_number(value: object) -> bool:
    text = as_label(value) or ""
    return bool(_WITH_POINT.fullmatch(text) or _WITH_COMMA.fullmatch(text))


@dataclass
class NumberStyle:
    """Whether all the values of a column are numbers, and with which decimal mark.

    ``1,234`` alone could have either. Another value, such as ``0,5``, settles it for the column.
    """

    point: bool = True
    comma: bool = True
    two_readings: str | None = None  # a value that is another number with the other mark
    missing_mark: str | None = None  # a value such as NA
    has_numbers: bool = False

    def add(self, value: object) -> None:
        text = _as_typed(value) if isinstance(value, str) else as_label(value) or ""
        if text in MISSING_MARKS:
            self.missing_mark = text
        elif text and (self.point or self.comma):
            self.has_numbers = True
            self.point = self.point and bool(_WITH_POINT.fullmatch(text))
            has_type = isinstance(value, float)
            self.comma = self.comma and not has_type and bool(_WITH_COMMA.fullmatch(text))
            if "," in text or "." in text:
                self.two_readings = self.two_readings or text

    @property
    def is_numeric(self) -> bool:
        return self.has_numbers and (self.point or self.comma)

    @property
    def ambiguous_value(self) -> str | None:
        """A value that the rest of the column leaves in doubt."""
        return self.two_readings if self.point and self.comma else None

    def label(self, value: object) -> str | None:
        """Spell a value of this column as text: a number with a point, and its digits ungrouped."""
        if not self.is_numeric or not isinstance(value, str):
            return as_label(value)
        text = _as_typed(value)
        if text in MISSING_MARKS:
            return None
        text = re.sub(f"[{_SPACES}]", "", text)
        if self.point and not self.comma:
            text = text.replace(",", "")
        elif self.comma and not self.point:
            text = text.replace(".", "").replace(",", ".")
        return as_label(text)


def _as_typed(number: str) -> str:
    """Replace the typographic minus sign."""
    return number.strip().replace("\u2212", "-")


def _printed_items(text: str) -> list[Any] | None:
    items = []
    position = 0
    while position < len(text):
        found = _ITEM.match(text, position)
        if not found or found[2] == "...":  # which NumPy prints for the middle of a long array
            return None
        try:
            items.append(_printed_value(found[2]))
        except (SyntaxError, ValueError):
            return None
        position = found.end()
    return items


def _printed_value(item: str) -> Any:
    if item in _CONSTANTS:
        return None
    if item[0] in "'\"" and "\\" not in item:
        return item[1:-1]
    with warnings.catch_warnings(action="ignore"):  # of an escape that Python does not know
        return ast.literal_eval(item)
