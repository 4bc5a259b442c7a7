"""The browser face: the server, sign-in, the labelling card and the pages."""
