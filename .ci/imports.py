"""Fail if the modules of the package in the working folder import one another in a circle.

An import counts even if it is inside a function, or only an annotation needs it.
"""

import sys
from graphlib import CycleError, TopologicalSorter

import grimp

sys.path.insert(0, ".")
graph = grimp.build_graph("scolab", cache_dir=None)
imports = {name: graph.find_modules_directly_imported_by(name) - {name} for name in graph.modules}
# The package lists its public names for type checkers, and its modules read its __version__.
at_run_time = grimp.build_graph("scolab", exclude_type_checking_imports=True, cache_dir=None)
imports["scolab"] = at_run_time.find_modules_directly_imported_by("scolab")
try:
    TopologicalSorter(imports).prepare()
except CycleError as error:
    sys.exit(f"Each of these modules is imported by the next: {', '.join(error.args[1])}")
print(f"No circle among the {graph.count_imports()} imports of {len(imports)} modules")
