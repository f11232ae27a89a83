"""One module per export format, each turning a file into tables."""
