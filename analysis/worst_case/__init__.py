"""The worst-case expected excess risk of a linear method, which docs/worst-case.md derives."""
