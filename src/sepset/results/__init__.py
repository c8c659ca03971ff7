"""Result records and their text. No kernels and no rows."""
