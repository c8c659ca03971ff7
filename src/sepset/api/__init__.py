"""The public functions and classes. They validate options and read the input."""
