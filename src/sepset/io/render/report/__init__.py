"""A result as one self-contained web page, with no row of the data."""
