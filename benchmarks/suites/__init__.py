"""One module per suite. Its function `run_suite(session)` yields Markdown blocks."""
