"""The tables, their schemas, kernel names and the saved file."""
