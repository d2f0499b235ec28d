"""Buttons whose refusals are shown as messages, and the exports that both docks have."""

from collections.abc import Callable
from pathlib import Path

from qtpy.QtWidgets import QPushButton, QWidget

import ontogeny
from ontogeny.gui import dialogs
from ontogeny.gui.runner import in_background
from ontogeny.gui.session import Session
from ontogeny.gui.widgets import button
from ontogeny.io.project import PROJECT
from ontogeny.io.recent import remember_project
from ontogeny.progress import Progress


def action(session: Session, text: str, tip: str, act: Callable[[], object]) -> QPushButton:
    def pressed() -> None:
        session.say("")
        session.attempt(act)

    return button(text, tip, pressed)


def result_action(session: Session, text: str, tip: str, act: Callable[[], object]) -> QPushButton:
    """An `action` on the result, which is refused while other images are shown."""

    def guarded() -> object:
        session.require_on_show()
        return act()

    return action(session, text, tip, guarded)


async def export(
    parent: QWidget,
    session: Session,
    title: str,
    name: str,
    kinds: str,
    write: Callable[[Path, Progress], object],
) -> None:
    """Ask where to write one file, and write it in the background."""
    if path := dialogs.save_file(parent, title, name, kinds):
        await in_background(lambda progress: write(path, progress), writes=True)
        session.say(f"Wrote {path.name}.")


async def export_results(parent: QWidget, session: Session) -> None:
    project = session.snapshot()
    inputs = {"images": session.movie, "masks": session.masks}
    folder = dialogs.open_folder(parent, "Choose a folder for the results")
    if folder is None:
        return
    question = f"{folder.name} is not empty. Replace results in it?"
    if any(folder.iterdir()) and not dialogs.confirm(parent, question):
        return

    def write(progress: Progress) -> list[str]:
        summary = ontogeny.write_results(
            project, folder, overwrite=True, progress=progress, **inputs
        )
        return list(summary["warnings"])

    warnings = await in_background(write, writes=True)
    remember_project(folder / PROJECT)
    new_warnings = [warning for warning in warnings if warning not in project.result.warnings]
    session.say(" ".join([f"Wrote the results to {folder}.", *new_warnings]))
