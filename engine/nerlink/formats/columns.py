"""Which columns or keys of an entity file feed which field of an entity."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from nerlink.errors import InputError
from nerlink.formats.files import field_name

Columns = Mapping[str, Sequence[str]]
"""For a field, the headings that feed it; and those to `ignore`, and to `show` to callers."""

COLUMN_HINT = 'name your own with --column, as in --column id=SKU --column name="Product Title"'
_SINGLE = ("id", "ner_class", "url", "qid", "popularity")
_FIELDS = (*_SINGLE, "name", "description", "aliases", "types")
IGNORE, SHOW = "ignore", "show"
ALL = "*"
"""Stands for every heading in `show`."""
_MOST_PLANS = 256

_Plan = tuple[dict[str, list[str]], list[str], str | None]


def parse_columns(flags: Iterable[str], remembered: Columns | None = None) -> dict[str, list[str]]:
    """From texts such as `name=Product Title`.

    They replace the `remembered` headings of the same field, and `aliases=` forgets those. Where all columns
    are shown, `ignore` only adds, or ignoring one more column would publish the others.
    """
    kept = {field: list(headings) for field, headings in (remembered or {}).items()}
    columns: dict[str, list[str]] = {}
    for flag in flags:
        field, _, heading = flag.partition("=")
        if heading.strip():
            columns.setdefault(field_name(field), []).append(heading.strip())
        elif "=" in flag and field_name(field) in (*kept, SHOW):
            kept.pop(field_name(field), None)
        else:
            raise InputError(f"--column is {flag!r}; write FIELD=HEADING, as in name=Title")
    columns = kept | columns
    if ALL in columns.get(SHOW, ()) and IGNORE in kept:
        columns[IGNORE] = list({field_name(each): each for each in kept[IGNORE] + columns[IGNORE]}.values())
    shown = set(map(field_name, columns.get(SHOW, ())))
    if both := [heading for heading in columns.get(IGNORE, ()) if field_name(heading) in shown]:
        raise InputError(
            f"{both[0]!r} cannot be both shown and ignored; --column ignore= or show= forgets a choice"
        )
    return columns


class ColumnLayout:
    """A field that is not named is fed by the column of its own name. What feeds none is an attribute."""

    def __init__(
        self,
        columns: Columns,
        may_lack: Collection[str] = (),
        hint: str = COLUMN_HINT,
        known: Iterable[str] | None = None,
    ) -> None:
        """`known` are the headings of the attributes that the KB has already."""
        self.hint = hint
        for field, headings in columns.items():
            if field not in (*_FIELDS, IGNORE, SHOW):
                raise InputError(
                    f"a column cannot feed {field!r}; choose among {', '.join(_FIELDS)}, show and ignore"
                )
            if field in _SINGLE and len(headings) > 1:
                raise InputError(f"only one column can feed {field}")
        self._named = {field: [field_name(heading) for heading in each] for field, each in columns.items()}
        self._shown = set(self._named.pop(SHOW, ()))
        self._taken = {name for names in self._named.values() for name in names}
        self._known = None if known is None else set(map(field_name, known))
        optional = set(map(field_name, may_lack))
        self._needed = {
            field_name(heading): heading
            for field, headings in columns.items()
            for heading in headings
            if (field not in (IGNORE, SHOW) or field_name(heading) not in optional)
            and (field, heading) != (SHOW, ALL)
        }
        self._unseen = dict(self._needed)
        self._plans: dict[tuple[str, ...], _Plan] = {}

    @property
    def required(self) -> list[tuple[str, ...]]:
        """The spellings of each column that a table must have."""
        own = {"id": ("id",), "name": ("name", "title")}
        named = [(name,) for name in self._needed]
        return [spellings for field, spellings in own.items() if field not in self._named] + named

    @property
    def numbers(self) -> list[str]:
        return self._named.get("popularity", ["popularity"])

    def unseen(self) -> list[str]:
        """The named headings that no record had."""
        return list(self._unseen.values())

    def split(self, record: dict[str, Any]) -> tuple[dict[str, list[Any]], dict[str, Any]]:
        """The values of each field, and the other values by their headings."""
        keys = tuple(record)
        if keys not in self._plans:
            if len(self._plans) > _MOST_PLANS:
                self._plans.clear()
            self._plans[keys] = self._plan(keys)
        fed, other_keys, title = self._plans[keys]
        fields = {field: list(map(record.__getitem__, field_keys)) for field, field_keys in fed.items()}
        others = {key: record[key] for key in other_keys}
        if title and not str(fields.get("name", [None])[0] or "").strip():
            fields["name"] = [others[title] if "title" in self._shown else others.pop(title)]
        # A KB's own records hold their attributes in one object.
        if isinstance(others.get("attributes"), dict):
            others = self._without_ignored(others.pop("attributes")) | others
        return fields, others

    def _without_ignored(self, attributes: dict[str, Any]) -> dict[str, Any]:
        ignored = [key for key in attributes if field_name(key) in self._named.get(IGNORE, ())]
        for key in attributes:
            self._unseen.pop(field_name(key), None)
        return {key: value for key, value in attributes.items() if key not in ignored}

    def _plan(self, keys: tuple[str, ...]) -> _Plan:
        key_of = {field_name(key): key for key in keys}
        fed = {}
        for field in _FIELDS:
            names = self._named.get(field, [] if field in self._taken else [field])
            if present := [key_of[name] for name in names if name in key_of]:
                fed[field] = present
        for name in key_of:
            self._unseen.pop(name, None)
        used = {key for field_keys in fed.values() for key in field_keys}
        others = [key for key in keys if key not in used and field_name(key) not in self._taken]
        title = key_of.get("title") if "name" not in self._named and "title" not in self._taken else None
        self._check_not_renamed([key for key in others if key != title], key_of)
        # What feeds a field is an attribute as well, if it is shown by name.
        return fed, others + [key for key in keys if key in used and field_name(key) in self._shown], title

    def _check_not_renamed(self, others: list[str], present: Collection[str]) -> None:
        """Where all columns are shown, an ignored one must not come out under a new heading."""
        if ALL not in self._shown or self._known is None:
            return
        missing = [name for name in self._named.get(IGNORE, ()) if name not in present]
        new = [key for key in others if field_name(key) not in {*self._known, *self._shown, "attributes"}]
        if missing and new:
            raise InputError(
                f"the ignored column {missing[0]!r} is missing, and the new column {new[0]!r} would be shown "
                "to every caller; add --column ignore=HEADING, or --column 'show=*' --column show=HEADING"
            )
