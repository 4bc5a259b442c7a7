"""A page."""


def show() -> None:
    pass
