"""Everything that the dashboard shows, as one JSON document."""

from collections import Counter
from datetime import UTC, datetime
from typing import Any

import msgspec

from consumers import charts
from consumers.monitoring import tenants
from consumers.monitoring.figures import Figures
from consumers.monitoring.status import status
from consumers.scoring.window import rare_classes
from consumers.web.plots import plots

TEMPLATES = charts.templates("consumers.web", "page")


def view(figures: Figures, whole_day: bool, utc_offset: int) -> dict[str, Any]:
    """`parts` holds the HTML of each block of panels.html, by the id of the box that it fills."""
    with figures.lock:
        figures.refresh()
        group = figures.overview
        totals = figures.overview.totals
        headline = status(figures)
        incidents = [*figures.incidents.open, *figures.incidents.ended]
        history = figures.history.copy()
    points = history.recent
    if whole_day and len(history.day) > 1:
        points = [*history.day, *history.recent[-1:]]

    def clock(time: float) -> str:
        local = datetime.fromtimestamp(time + utc_offset, UTC)
        return local.strftime("%H:%M:%S" if group.own.time - time < 12 * 3600 else "%b %d %H:%M")

    panels = TEMPLATES.get_template("panels.html")
    context = panels.new_context(
        {
            "settings": figures.settings,
            "status": headline,
            "incidents": incidents,
            "group": group,
            "totals": totals,
            "short": group.scores.short,
            "long": group.scores.long,
            "has_rare_class": bool(rare_classes(group.scores.long.support)),
            "class_to_catch": charts.class_to_catch(group.scores.long),
            "reasons": Counter(totals.dead_letters).most_common(),
            "dropped": Counter(totals.dropped).most_common(),
            "busiest_tenants": tenants.busiest(group.tenants),
            "worst_tenants": tenants.worst(group.tenants),
            "clock": clock,
        }
    )
    # As text, since JavaScript would round a long id.
    example = {figures.settings.messages.features_field: figures.shift.example}
    return {
        "status": headline._asdict(),
        "parts": {name: "".join(block(context)).strip() for name, block in panels.blocks.items()},
        "charts": plots(group, points, points is not history.recent, utc_offset),
        "example": figures.shift.example
        and msgspec.json.format(msgspec.json.encode(example)).decode(),
    }
