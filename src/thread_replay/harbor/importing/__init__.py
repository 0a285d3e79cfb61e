"""Read a job that Harbor ran as a batch. Agents could write to its folder, so nothing in it is trusted."""
