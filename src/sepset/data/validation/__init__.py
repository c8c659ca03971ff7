"""Type inference, and checks for columns that no method can use."""
