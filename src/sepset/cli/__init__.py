"""The command line. Each command parses its arguments, makes one public call and prints."""
