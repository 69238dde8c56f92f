"""A progress bar from 0 to 1, shown only to a person."""

import sys
from typing import Any

from tqdm import tqdm


def progress_bar(wanted: bool = True) -> Any:
    # A notebook is no terminal, but shows the bar as one does.
    shown = wanted and (sys.stderr.isatty() or "ipykernel" in sys.modules)
    layout = "{desc}{percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    return tqdm(total=1 + 1e-6, bar_format=layout, disable=not shown, leave=False, miniters=0)
