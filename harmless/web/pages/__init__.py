"""A module a page, each with a `show()` that the shell calls."""
