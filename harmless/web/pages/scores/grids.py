"""A heat map. Users' text goes into values, never into field names, which Vega parses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import altair as alt
import pandas as pd
import streamlit as st

_UNSHADED = "#f1f3f2"


@dataclass(frozen=True)
class Cell:
    row: str
    column: str
    text: str
    shade: float | None
    detail: str


def grid_chart(
    cells: Sequence[Cell], rows: list[str], columns: list[str], colours: Mapping[float, str]
) -> None:
    """`colours` are those of the lowest and highest shades. Dark text must read on both."""
    frame = pd.DataFrame(cells).astype({"shade": float})
    tilted = alt.Axis(orient="top", labelAngle=0 if len(columns) <= 10 else -35, labelLimit=130)
    base = alt.Chart(frame).encode(
        x=alt.X("column:N", scale=alt.Scale(domain=columns), title=None, axis=tilted),
        y=alt.Y("row:N", scale=alt.Scale(domain=rows), title=None, axis=alt.Axis(labelLimit=220)),
        tooltip=[
            alt.Tooltip("row:N", title=" "),
            alt.Tooltip("column:N", title="  "),
            alt.Tooltip("detail:N", title="   "),
        ],
    )
    shades = alt.Scale(domain=list(colours), range=list(colours.values()), interpolate="rgb")
    blanks = base.mark_rect(cornerRadius=4, stroke="white", strokeWidth=2, color=_UNSHADED)
    shaded = (
        base.transform_filter("isValid(datum.shade)")
        .mark_rect(cornerRadius=4, stroke="white", strokeWidth=2)
        .encode(color=alt.Color("shade:Q", scale=shades, legend=None))
    )
    figures = base.mark_text(fontSize=13, color="#1b2624").encode(text="text:N")
    st.altair_chart(blanks + shaded + figures, height=80 + 38 * len(rows))
