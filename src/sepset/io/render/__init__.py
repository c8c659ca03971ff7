"""Images and the HTML report."""
