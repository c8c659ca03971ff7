"""Time series and panels: from rows with a time and a unit to a table of lagged windows."""
