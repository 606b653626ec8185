"""What the columns of a file with a word on each line are: as named, or as their shape shows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from probekit.runtime.errors import InputError, argument
from probekit.text.column_names import SKIP, safe_name
from probekit.text.readers.conllu import FIELD_NAMES, is_word_id
from probekit.text.readers.preview import Cells, Preview, share, standard_name, trimmed

SKIP_THE_REST = "..."
PROPOSITIONS = ("predicate", "roles")  # as last names: a sense, then a column for each predicate

_CONLL_X = (*FIELD_NAMES[:8], "phead", "pdeprel")
_CONLL_2009 = (
    *("id", "form", "lemma", "plemma", "tag", "ppos"),
    *("feats", "pfeats", "head", "phead", "dep", "pdeprel"),
)
_UNIVERSAL_NER = ("id", "form", "ner", "original_ner", "annotator")
_UNIVERSAL_POS = re.compile(
    "ADJ|ADP|ADV|AUX|CCONJ|DET|INTJ|NOUN|NUM|PART|PRON|PROPN|PUNCT|SCONJ|SYM|VERB|X"
)
SPAN_TAG = re.compile(r"O|[BIESLU](-.+)?")
_CHUNK_TAG = re.compile(r".-(NP|VP|PP|ADJP|ADVP|SBAR|PRT|NC|VC|PC)")
_NEARLY_ALL = 0.8  # a title or a broken row must not hide a layout, since the reader will name it


@dataclass(frozen=True)
class ColumnLayout:
    """The columns' names. If they are not ``known``, they are only a guess to offer the user."""

    names: tuple[str, ...]
    known: bool = True
    no_value: tuple[str, ...] = ("", "_")

    @cached_property
    def has_propositions(self) -> bool:
        return self.names[-2:] == PROPOSITIONS

    @cached_property
    def fixed_names(self) -> tuple[str, ...]:
        """The names that stand for one column each."""
        is_open = self.has_propositions or self.names[-1] == SKIP_THE_REST
        return self.names[:-1] if is_open else self.names

    def fits(self, cells: Cells) -> bool:
        """Tell whether a row has these columns. One without propositions may stop before them."""
        if len(cells) < len(self.fixed_names) - self.has_propositions:
            return False
        return self.fixed_names != self.names or len(trimmed(cells)) <= len(self.names)


def named_layout(given: Sequence[str]) -> ColumnLayout:
    """Return the layout that a user has named."""
    names = tuple(name if name in (SKIP, SKIP_THE_REST) else standard_name(name) for name in given)
    repeated = [name for name in names if name != SKIP and names.count(name) > 1]
    if "" in given:
        cause = "has an empty name"
    elif "form" not in names:
        cause = "does not say which column is the word's form"
    elif repeated:
        cause = f"names {repeated[0]} twice"
    elif "input_head" in names:
        cause = "has input_head, which is a name that states files use"
    elif SKIP_THE_REST in names[:-1]:
        cause = f"has names after {SKIP_THE_REST}"
    else:
        return ColumnLayout(names)
    raise InputError(
        f"{argument('columns', list(given))} {cause}. Name each column once, with _ for one to "
        f"skip, as in {argument('columns', ['form', 'tag', '_', 'ner'])}."
    )


def find_layout(preview: Preview) -> ColumnLayout:
    """Return the layout that a file declares, or that its first rows show."""
    if preview.headings:
        return _headed_layout(preview)
    if not preview.blocks:
        return ColumnLayout(("form",), known=False)
    if _counts_words(preview, 0) and (layout := _numbered_layout(preview)):
        return layout
    return _layout_by_content(preview)


def tag_column_name(values: Sequence[str]) -> str | None:
    """Name a column of tags by what it holds. Return None if it does not look like tags."""
    tags = [value for value in values if value not in ("", "_")]
    has_spans = any(tag == "O" or tag[1:2] == "-" for tag in tags)
    if has_spans and share(map(SPAN_TAG.fullmatch, tags)) > _NEARLY_ALL:
        inside = [tag for tag in tags if tag != "O"]
        return "chunk" if share(map(_CHUNK_TAG.fullmatch, inside)) > 0.5 else "ner"
    if share(tag == "O" for tag in tags) > 0.5:
        return "ner"
    if not any(re.search("[A-Z]{2}", tag) for tag in tags):
        return None
    if all(map(_UNIVERSAL_POS.fullmatch, tags)):
        return "pos"
    in_capitals = share(tag.isascii() and tag == tag.upper() for tag in tags)
    return "tag" if in_capitals > _NEARLY_ALL else None


def _headed_layout(preview: Preview) -> ColumnLayout:
    names: list[str] = []
    for index, heading in enumerate(preview.headings):
        name = standard_name(heading)
        if name == "id" and preview.header_line and not _counts_words(preview, index):
            name = "row_id"
        names.append(safe_name(name, [*names, "input_head"]))
    if "form" not in names:
        return ColumnLayout(
            _layout_by_content(preview).names if preview.blocks else ("form",), False
        )
    return ColumnLayout(tuple(names))


def _numbered_layout(preview: Preview) -> ColumnLayout | None:
    """Tell apart the layouts that start with the word's number."""
    narrowest = min(preview.block_widths)
    widest = max(preview.block_widths)
    if narrowest == widest == 5 and tag_column_name(preview.column(2)) == "ner":
        return ColumnLayout(_UNIVERSAL_NER, no_value=("", "_", "-"))
    if narrowest >= 12 and not _has_numbers(preview, 6) and _has_numbers(preview, 8, 9):
        return ColumnLayout(
            _CONLL_2009 if widest == 12 else (*_CONLL_2009, "fillpred", *PROPOSITIONS)
        )
    is_unparsed = set(preview.column(6)) == {"_"}
    if narrowest < 8 or not (is_unparsed or _has_numbers(preview, 6)):
        return None
    if widest == 8:
        return ColumnLayout(FIELD_NAMES[:8])
    if narrowest < 10:
        return None
    if set(preview.column(8)) == {"Y", "_"}:  # Universal Propositions, other than in English
        return ColumnLayout((*FIELD_NAMES[:8], "fillpred", *PROPOSITIONS))
    if widest == 10:
        return ColumnLayout(_CONLL_X if _has_numbers(preview, 8) else FIELD_NAMES)
    if widest > 11 and share(map(_has_role_columns, preview.blocks)) >= 0.5:
        return ColumnLayout((*FIELD_NAMES, *PROPOSITIONS))
    return _with_extra_columns(preview, narrowest) if narrowest == widest else None


def _has_role_columns(block: list[Cells]) -> bool:
    """Tell whether a sentence has a column for each word that has a sense in the eleventh."""
    senses = [row[10] for row in block if len(row) > 10 and row[10] not in ("", "_")]
    return max(len(trimmed(row)[11:]) for row in block) == len(senses)


def _with_extra_columns(preview: Preview, width: int) -> ColumnLayout:
    names = list(FIELD_NAMES)
    for index in range(len(names), width):
        name = tag_column_name(preview.column(index))
        names.append(name if name and name not in names else _plain_name(index))
    return ColumnLayout(tuple(names))


def _layout_by_content(preview: Preview) -> ColumnLayout:
    """Name each column by what it holds. The layout is known if the words lead and all is clear."""
    width = min(preview.block_widths)
    rows = [row for row in preview.rows if len(row) >= width]
    columns = [[row[index] for row in rows] for index in range(width)]
    kinds = [tag_column_name(values) for values in columns]
    if width > 1 and _counts_words(preview, 0):
        kinds[0] = "id"
    if kinds[1:] == ["tag", "ner", "ner"] and set(columns[2]) == {"O"}:
        kinds[2] = "chunk"  # CoNLL-2003
    unclear = [i for i, kind in enumerate(kinds) if not kind and set(columns[i]) - {"", "_"}]
    first = int(kinds[0] == "id")
    form = max(unclear or range(first, width), key=lambda index: _wordiness(columns[index]))
    kinds[form] = "form"

    names: list[str] = []
    for index, kind in enumerate(kinds):
        names.append(safe_name(kind or _plain_name(index), names))
    if max(preview.block_widths) > width:
        return ColumnLayout((*names, SKIP_THE_REST), known=False)
    is_distinct = all(kind in (None, name) for kind, name in zip(kinds, names, strict=True))
    return ColumnLayout(tuple(names), known=is_distinct and unclear == [first])


def _wordiness(values: Sequence[str]) -> int:
    """Count the distinct values that are not numbers. Words have more of them than labels do."""
    return len({value for value in values if not value.isdigit()})


def _plain_name(index: int) -> str:
    return f"column_{index + 1}"


def _counts_words(preview: Preview, index: int) -> bool:
    """Tell whether a column numbers each sentence's words from 1."""
    starts = []
    steps = []
    for block in preview.blocks:
        ids = [row[index] for row in block if index < len(row) and is_word_id(row[index])]
        starts.append("1" in ids[:2])
        steps += [after in ("1", _next_id(before)) for before, after in pairwise(ids)]
    return share(starts) > 0.5 and (not steps or share(steps) > _NEARLY_ALL)


def _next_id(word_id: str) -> str:
    return str(int(word_id) + 1) if re.fullmatch("[0-9]{1,9}", word_id) else ""


def _has_numbers(preview: Preview, *indices: int) -> bool:
    """Tell whether one of these columns holds numbers, as a column of heads does."""
    return any(share(map(str.isdigit, preview.column(index))) > 0.5 for index in indices)
