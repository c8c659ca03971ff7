"""The score-based search: score selection, orientation and evidence."""
