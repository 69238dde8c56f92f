"""The types of the plug-ins that run on a construction: algorithms and metrics."""
