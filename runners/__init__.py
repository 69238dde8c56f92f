"""What to run and where: claims, grids, back ends and the command line."""
