"""A column of a table, whose cells are turned into text only when that is asked for."""

import csv
import io
from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .cells import USUALLY_MISSING, is_missing, is_number, tidied
from .separators import ROWS_SNIFFED, Row

if TYPE_CHECKING:
    import pandas as pd

Codes = NDArray[np.intp]
HEAD = 10 * ROWS_SNIFFED  # the cells of a column that show how it is written


def codes_of(first: ArrayLike, *others: ArrayLike) -> Codes:
    """Number the distinct combinations of values from 0, in the order in which they appear."""
    import pandas as pd

    values = np.asarray(first)
    for other in others:
        values = codes_of(values) * len(values) + codes_of(other)
    if values.dtype.kind in "iuf" and are_distinct(values):
        return np.arange(len(values))
    return pd.factorize(values, use_na_sentinel=False)[0]


def are_distinct(numbers: NDArray[Any]) -> bool:
    """Tell whether the numbers are sure to differ. Sorting is far quicker at this than hashing."""

    def increase(some: NDArray[Any]) -> bool:
        return bool((some[1:] > some[:-1]).all())

    return increase(numbers) or increase(np.sort(numbers))


def first_rows(codes: Codes) -> Codes:
    """Return the row in which each code first appears, for codes from `codes_of`."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


def categorical(names: Sequence[str], codes: ArrayLike) -> "pd.Categorical":
    """Return `names[code]` for each code, with each distinct text held once."""
    import pandas as pd

    own, distinct = pd.factorize(np.array(names, dtype=object))
    return pd.Categorical.from_codes(own, pd.Index(distinct, dtype=object))[np.asarray(codes)]


class Column:
    """The cells of a column. A rule about their text is applied once to each distinct cell."""

    def __init__(
        self,
        head: list[str],
        read: Callable[[], "pd.Categorical"],
        values: "pd.Series[Any] | pd.Categorical",
    ) -> None:
        """Take the first cells, a way to get them all, and the values as pandas holds them."""
        self.head, self._read, self._values = head, read, values

    @classmethod
    def of(cls, cells: "pd.Categorical") -> "Column":
        return cls(list(cells[:HEAD]), lambda: cells, cells)

    @cached_property
    def numbers(self) -> NDArray[np.float64] | None:
        """The values, with NaN for a missing one, if pandas holds them as numbers."""
        if self._values.dtype.kind not in "iuf":
            return None
        return self._values.to_numpy(np.float64, na_value=np.nan)

    @property
    def is_whole(self) -> bool:
        """Whether pandas holds the values as integers, so that none has a mark."""
        return self._values.dtype.kind in "iu"

    @cached_property
    def _cells(self) -> "pd.Categorical":
        return self._read()

    @cached_property
    def distinct(self) -> list[str]:
        """The distinct cells, in the order in which they appear."""
        return self._cells.categories.tolist()

    @cached_property
    def codes(self) -> Codes:
        """The place of each cell in `distinct`."""
        return self._cells.codes.astype(np.intp)

    @property
    def is_blank(self) -> bool:
        return not any(self.head) and not any(self.distinct)

    def mapped(self, function: Callable[[str], str]) -> "pd.Categorical":
        return categorical(list(map(function, self.distinct)), self.codes)

    def __len__(self) -> int:
        return len(self._values)

    def row_of(self, cell: str) -> int:
        return int(np.argmax(self.codes == self.distinct.index(cell)))


def column_of_values(values: "pd.Series[Any]") -> Column:
    """Return the column that holds what `str` makes of each value, or a blank if it is missing."""
    import pandas as pd

    def texts(some: "pd.Series[Any]") -> "pd.Categorical":
        if some.dtype.kind == "O" and some.dtype.name not in ("string", "str", "category"):
            # Objects may be unhashable, or be equal and yet differ in print, as 1 and True do.
            some = some.astype(object).map(str).mask(some.isna(), "")
        codes, distinct = some.factorize(use_na_sentinel=False)
        pairs = zip(distinct.tolist(), pd.Index(distinct).isna(), strict=True)
        return categorical(["" if gone else str(value) for value, gone in pairs], codes)

    head = list(texts(values.iloc[:HEAD]))
    return Column(head, partial(texts, values), values)


def _as_one_text(rows: list[Row], separator: str, width: int) -> bytes:
    """Write the rows in one regular form, each followed by its stretch, under numbered names."""
    text = io.TextIOWrapper(content := io.BytesIO(), "utf-8", newline="")
    writer = csv.writer(text, delimiter=separator, quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writerow(range(width))
    for row in rows:
        writer.writerow(row.cells + [""] * (width - len(row.cells)))
        text.write(row.stretch)
    text.flush()
    return content.getvalue()


def columns_of_rows(rows: list[Row], separator: str, width: int) -> list[Column]:
    """Read the first `width` columns of these rows and their stretches."""
    import pandas as pd

    content = _as_one_text(rows, separator, width)
    heads = [
        [row.cells[k] if k < len(row.cells) else "" for row in rows[:HEAD]] for k in range(width)
    ]
    numeric = [
        k
        for k, head in enumerate(heads)
        if all(is_number(cell) or is_missing(cell) for cell in head[:ROWS_SNIFFED])
    ]

    def read(columns: list[int], **options: Any) -> Any:
        return pd.read_csv(
            io.BytesIO(content),
            sep=r"\s+" if separator == " " else separator,
            skipinitialspace=True,
            usecols=columns,
            index_col=False,
            keep_default_na=False,
            low_memory=False,  # or the type of a column would be guessed anew for each chunk
            **options,
        )

    words = sorted({*range(width)} - {*numeric})
    # Before pandas 3.1, which deprecates this option, the usual converter loses the last digits.
    is_exact = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
    table = read(
        [*range(width)],
        dtype=dict.fromkeys(map(str, words), object),
        na_values=dict.fromkeys(map(str, numeric), USUALLY_MISSING),
        float_precision=None if is_exact else "round_trip",
    )
    as_written = cache(lambda: read(numeric, dtype=object))

    def texts(index: int) -> "pd.Categorical":
        values = table[str(index)]
        is_all_text = pd.api.types.infer_dtype(values) == "string" and not values.hasnans
        codes, fields = (values if is_all_text else as_written()[str(index)]).factorize()
        return categorical([tidied(str(field)) for field in fields.tolist()], codes)

    return [Column(head, partial(texts, k), table[str(k)]) for k, head in enumerate(heads)]
