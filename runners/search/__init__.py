"""The search behind --best and --worst."""
