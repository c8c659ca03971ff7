"""Edge orientation, with a reason for each arrow."""
