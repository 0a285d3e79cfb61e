"""What the live page shows, beside the reports that it shares with an export."""

import re

from thread_replay.api.previews import Preview
from thread_replay.records.runs import BatchRecord
from thread_replay.web.page.grid import grid_of
from thread_replay.web.page.labels import folder_labels
from thread_replay.web.rendering import presentable, render


def render_view(template: str, /, **values: object) -> str:
    helpers = {each.__name__: each for each in (batch_link, caveats_of, folder_labels, grid_of, presentable)}
    return render(f"page/{template}.html", **helpers, **values)


def caveats_of(preview: Preview) -> list[str]:
    """A caveat about one task begins with its id, but on the page a task is known by its title."""
    titles = {task.id: task.title for task in (*preview.tasks, *preview.skipped)}

    def titled(first_word: re.Match[str]) -> str:
        return f"“{titles[first_word[0]]}”" if first_word[0] in titles else first_word[0]

    return [re.sub(r"^[^\s:]+", titled, caveat) for caveat in preview.caveats]


def batch_link(record: BatchRecord) -> str:
    """The page's address for a batch: its progress while it runs, and its results after. A team has one view."""
    is_progress = record.state == "running" and record.mode != "team"
    return f"#/{'runs' if is_progress else 'results'}/{record.id}"
