"""The driver: GD and SGD on any sparse form, under every variant, on the CPU and on a GPU.

`table` turns a variant into numbers, `steps` applies them to lanes, and `views` is what a sparse
form sees as w. `cpu` here, and cuda/driver.py, only lay the lanes out and share them among threads.
"""
