"""Prior knowledge by name, and constraints by index."""
