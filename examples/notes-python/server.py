"""A notes server. It serves stdio by default, and needs `annotated-types` beside the package."""

import argparse
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from annotated_types import Interval, Len
from store import Note, NoteStore

from chainlesschain_mcp import Context, MCPServer, ToolError

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--http", action="store_true")
parser.add_argument("--port", type=int, default=os.environ.get("PORT", "3000"))
parser.add_argument("--folder", type=Path, default=Path(__file__).with_name("data"))
flags = parser.parse_args()

notes = NoteStore(flags.folder)
server = MCPServer("notes", version="1.0.0", description="Keeps Markdown notes in a folder")


@dataclass
class Saved:
    id: str
    uri: str


@dataclass
class Hit:
    id: str
    title: str
    uri: str


@dataclass
class Hits:
    notes: list[Hit]


@dataclass
class Confirmation:
    sure: bool


def uri_of(id: str) -> str:
    return f"notes://{quote(id, safe='')}"


def complete_id(prefix: str) -> list[str]:
    return [id for id in notes.ids() if id.startswith(prefix)]


def existing(id: str) -> Note:
    if note := notes.get(id):
        return note
    raise ToolError(f'There is no note "{id}". Search for its id.')


@server.tool(annotations={"destructive_hint": False})
def add_note(title: Annotated[str, Len(1, 200)], body: str) -> Saved:
    """Save a new note"""
    if title.splitlines() != [title]:
        raise ToolError("A title must be one line")
    id = notes.add(title, body)
    return Saved(id, uri_of(id))


@server.tool(annotations={"read_only_hint": True})
def search_notes(query: str, limit: Annotated[int, Interval(ge=1, le=100)] = 10) -> Hits:
    """Find the notes that hold every word of a query"""
    return Hits([Hit(note.id, note.title, uri_of(note.id)) for note in notes.search(query, limit)])


@server.tool
async def delete_note(id: str, ctx: Context) -> str:
    """Delete a note, once the user has confirmed it"""
    note = existing(id)
    answer = await ctx.elicit(f'Delete "{note.title}"?', Confirmation)
    if answer.action != "accept" or not answer.content.sure:
        raise ToolError("Not confirmed")
    notes.remove(note)
    server.notify_resource_updated(uri_of(id))
    return f"Deleted {id}"


@server.resource("notes://{id}", mime_type="text/markdown", complete={"id": complete_id})
def note(id: str) -> str | None:
    """The text of one note"""
    found = notes.get(id)
    return found.text if found else None


@server.prompt(complete={"id": complete_id})
def summarize(id: str) -> str:
    """Summarize one note

    Args:
        id: The note's id
    """
    return f"Summarize this note in three sentences:\n\n{existing(id).text}"


server.run("http" if flags.http else "stdio", port=flags.port)
