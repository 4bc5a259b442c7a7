"""Working long tasks in the background."""
