"""The labelling card: its component, its route, and in static/ its JavaScript."""
