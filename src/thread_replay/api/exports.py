"""Saving a batch's results as a file."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from thread_replay.api.base import BatchId, Operation, Request, Result
from thread_replay.api.harbor import HarborFolder

Format = Literal["html", "json", "csv", "markdown"]


def ending_of(kind: Format) -> str:
    return "md" if kind == "markdown" else kind


class ExportRequest(Request):
    batch: BatchId = None
    format: Format | Literal["harbor"] | None = Field(
        None, description="html, json, csv or markdown, or harbor for the tasks. Default: by `output`, or html."
    )
    output: str | None = Field(None, description="The file or folder to write to. Default: the batch's own folder.")
    overwrite: bool = Field(False, description="Replace `output` if it exists.")


class Exported(Result):
    batch: str
    format: Format | Literal["harbor"]
    path: Path
    harbor: HarborFolder | None = None
    text: str | None = Field(None, description="The Markdown summary, where no `output` was given.")


EXPORT = Operation(
    "export",
    ExportRequest,
    Exported,
    "Save a batch's results as one HTML file, JSON, CSV or a short Markdown summary, with credentials masked. "
    "Or write its tasks as a folder for Harbor to run.",
    effect="harmless",
)
