"""Notes as Markdown files in one folder: `<id>.md`, whose first heading is its title."""

import itertools
import re
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Note:
    id: str
    title: str
    text: str


class NoteStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def ids(self) -> list[str]:
        return sorted(file.stem for file in self.folder.glob("*.md") if file.is_file())

    def get(self, id: str) -> Note | None:
        """Only an id that the folder lists is read, so none can name a path outside it."""
        return self._read(id) if id in self.ids() else None

    def search(self, query: str, limit: int) -> list[Note]:
        """Notes that hold every word of `query`, in any case."""
        words, notes = query.lower().split(), map(self._read, self.ids())
        found = (note for note in notes if all(word in note.text.lower() for word in words))
        return list(itertools.islice(found, limit))

    def add(self, title: str, body: str) -> str:
        """Saves a new note and gives its id. One with the same title is never replaced."""
        self.folder.mkdir(parents=True, exist_ok=True)
        slug = "-".join(re.findall(r"[^\W_]+", title.lower()))[:50] or "note"
        id, copy = slug, 1
        while True:
            try:
                with self._file(id).open("xb") as file:
                    file.write(f"# {title}\n\n{body}\n".encode())
                return id
            except FileExistsError:
                copy += 1
                id = f"{slug}-{copy}"

    def remove(self, note: Note) -> None:
        self._file(note.id).unlink()

    def _read(self, id: str) -> Note:
        text = self._file(id).read_bytes().decode("utf-8-sig", "replace")
        heading = re.search(r"^# (.+)", text, re.MULTILINE)
        return Note(id, heading[1].strip() if heading else id, text)

    def _file(self, id: str) -> Path:
        return self.folder / f"{id}.md"
