"""Charts of results. Users' text goes into values, never into field names, which Vega parses."""

from collections.abc import Sequence
from dataclasses import dataclass

import altair as alt
import pandas as pd
import streamlit as st

from db.wording import _

_ROW_HEIGHT = 38


@dataclass(frozen=True)
class Point:
    row: str
    series: str
    value: float | None
    low: float | None = None
    high: float | None = None


def interval_chart(
    points: Sequence[Point], title: str, *, top: float, threshold: float | None = None
) -> None:
    """A dot for each value on a line for its interval. Series differ in shape as well as colour."""
    shown = [point for point in points if point.value is not None]
    if not shown:
        return
    frame = pd.DataFrame(shown).astype({"low": float, "high": float})
    rows, series = list(dict.fromkeys(frame["row"])), list(dict.fromkeys(frame["series"]))
    lowest = min(frame[["value", "low"]].min().min(), top if threshold is None else threshold)
    scale = alt.Scale(domain=[lowest - 0.03 * top, top], nice=False)
    legend = alt.Legend(orient="top", title=None, labelLimit=400)
    base = alt.Chart(frame).encode(
        y=alt.Y("row:N", sort=rows, title=None, axis=alt.Axis(labelLimit=220, grid=True)),
        yOffset=alt.YOffset("series:N", sort=series),
        color=alt.Color("series:N", scale=alt.Scale(domain=series), legend=legend),
    )
    lines = base.mark_rule(strokeWidth=3, opacity=0.55, strokeCap="round").encode(
        x=alt.X("low:Q", scale=scale, title=title), x2="high:Q"
    )
    dots = base.mark_point(filled=True, size=95, opacity=1).encode(
        x=alt.X("value:Q", scale=scale, title=title, axis=alt.Axis(tickCount=8)),
        shape=alt.Shape("series:N", scale=alt.Scale(domain=series), legend=legend),
        tooltip=[
            alt.Tooltip("row:N", title=" "),
            alt.Tooltip("value:Q", title=title, format=".3~f"),
            alt.Tooltip("low:Q", title=_("From"), format=".3~f"),
            alt.Tooltip("high:Q", title=_("To"), format=".3~f"),
        ],
    )
    layers = [lines, dots]
    if threshold is not None:
        mark = alt.Chart(pd.DataFrame({"at": [threshold]}))
        layers.append(mark.mark_rule(strokeDash=[4, 4], color="gray").encode(x="at:Q"))
    row_height = max(_ROW_HEIGHT, 14 * len(series))
    st.altair_chart(alt.layer(*layers), height=110 + row_height * len(rows))


def levels_chart(
    counts: dict[str, list[float]], names: Sequence[str], measure: str | None = None
) -> None:
    """One bar for each key, divided among the levels. `measure` names what is not a count."""
    frame = pd.DataFrame(
        {"row": row, "level": name, "order": order, "labels": count}
        for row, by_level in counts.items()
        for order, (name, count) in enumerate(zip(names, by_level, strict=True))
    )
    # Harm darkens, so the order reads without colour too.
    harm = ["#f6d99a", "#f0b35e", "#e08a45", "#c85f35", "#a53a2f", "#75202a"]
    steps = len(names) - 1
    picked = (
        [harm[round(step * 5 / (steps - 1))] for step in range(steps)] if steps > 1 else harm[4:5]
    )
    colours = alt.Scale(domain=list(names), range=["#9fd0c8", *picked])
    chart = (
        alt.Chart(frame)
        .mark_bar()
        .encode(
            x=alt.X("labels:Q", stack="normalize", title=measure, axis=alt.Axis(tickCount=5)),
            y=alt.Y("row:N", title=None, sort=list(counts), axis=alt.Axis(labelLimit=200)),
            color=alt.Color("level:N", scale=colours, legend=alt.Legend(orient="top", title=None)),
            order="order:Q",
            tooltip=[
                alt.Tooltip("level:N", title=_("Level")),
                alt.Tooltip("labels:Q", title=measure or _("Labels"), format=",.1~f"),
            ],
        )
    )
    st.altair_chart(chart, height=110 + _ROW_HEIGHT * len(counts))
