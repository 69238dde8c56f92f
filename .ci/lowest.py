"""Print pip constraints that hold each dependency at the lowest version that scolab declares."""

import re
import tomllib
from pathlib import Path

EXTRAS = ("dask", "digits")

project = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
extras = [each for name in EXTRAS for each in project["optional-dependencies"][name]]
for requirement in project["dependencies"] + extras:
    print(re.sub(r"\[.*\]", "", requirement).replace(">=", "=="))
