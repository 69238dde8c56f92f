"""The built-in algorithms. Each file sets `algorithm`, and is found by listing this folder."""
