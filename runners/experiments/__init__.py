"""The jobs: sweeps, trajectories, schedules and the discovery of a rate."""
