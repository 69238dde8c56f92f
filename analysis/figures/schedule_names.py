"""The three schedules that `scolab schedules` compares, as its table and figure name them."""

INVERSE, ROOT, EFFECTIVE = NAMES = "nominal 1/t", "nominal 1/√t", "effective 1/t"
