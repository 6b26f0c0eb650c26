#!/usr/bin/env python3
"""Draws a part of a -kry_trace file as SVG, on standard output, for the manual."""

import argparse
import json
from dataclasses import dataclass
from html import escape
from pathlib import Path

WIDTH, MARGIN, LANE_HEIGHT, LETTER_WIDTH = 900, 150, 20, 5.6
COLOURS = {"message": "#fde2c4", "kernel": "#d4e6f7", "task": "#d6ecd2"}


@dataclass
class Span:
    lane: tuple[int, int, str]
    name: str
    category: str
    start: float
    end: float


def read_spans(path: Path, categories: list[str]) -> list[Span]:
    events = json.loads(path.read_text())["traceEvents"]
    lanes = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    return [
        Span((e["pid"], e["tid"], lanes[e["tid"]]), e["name"], e["cat"], e["ts"], e["ts"] + e["dur"])
        for e in events
        if e.get("cat") in categories
    ]


def draw(spans: list[Span], start: float, length: float) -> str:
    shown = [span for span in spans if span.end > start and span.start < start + length]
    lanes = sorted({span.lane for span in shown})
    height, scale = LANE_HEIGHT * (len(lanes) + 1), (WIDTH - MARGIN) / length
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif"',
        ' font-size="10"><rect width="100%" height="100%" fill="white"/>',
        f'<text x="{MARGIN}" y="{height - 5}">0</text>',
        f'<text x="{WIDTH}" y="{height - 5}" text-anchor="end">{length / 1000:g} ms</text>',
    ]
    for number, (rank, _, name) in enumerate(lanes):
        parts.append(f'<text x="2" y="{number * LANE_HEIGHT + 13}">rank {rank}, {escape(name)}</text>')
    for span in shown:
        left, right = (MARGIN + scale * min(max(time - start, 0), length) for time in (span.start, span.end))
        top, colour = lanes.index(span.lane) * LANE_HEIGHT + 1, COLOURS[span.category]
        box = f'x="{left:.1f}" y="{top}" width="{right - left:.1f}" height="{LANE_HEIGHT - 3}"'
        parts.append(f'<rect {box} fill="{colour}" stroke="#777" stroke-width="0.5"/>')
        letters = int((right - left) / LETTER_WIDTH) - 1
        if letters >= 4:
            parts.append(f'<text x="{left + 2:.1f}" y="{top + 12}">{escape(span.name[:letters])}</text>')
    return "\n".join([*parts, "</svg>"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path)
    parser.add_argument("--before-end", type=float, required=True, help="where it starts, in ms")
    parser.add_argument("--length", type=float, required=True, help="in ms")
    parser.add_argument("--show", nargs="+", default=["kernel", "message"], choices=COLOURS)
    arguments = parser.parse_args()
    spans = read_spans(arguments.trace, arguments.show)
    end = max(span.end for span in spans)
    print(draw(spans, end - 1000 * arguments.before_end, 1000 * arguments.length))


if __name__ == "__main__":
    main()
