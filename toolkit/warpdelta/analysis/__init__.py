"""Pure functions from tables to timing, stalls, lines, resources and findings."""
