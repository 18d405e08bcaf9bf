"""A saved session as something to replay."""

from __future__ import annotations

from pathlib import Path

from playground.engine.answers import answer_text
from playground.errors import UsageError
from playground.replay.recorded import of_session
from playground.replay.replayer import Replayed
from playground.sessions import events as ev
from playground.sessions import store
from playground.sessions.session import Session, masked_again
from playground.settings import Settings


class SavedSession:
    def __init__(self, path: Path, settings: Settings) -> None:
        saved = store.read(path)
        self.path = path
        self.problems = saved.problems
        self.title = (timeline := masked_again(saved.timeline, settings)).title
        self.calls = of_session(timeline)
        self.timeline = timeline
        self.location = saved.timeline.located.location if saved.timeline.located else None
        self._settings = settings

    def accept(self, changed: list[Replayed]) -> None:
        """What happened stays in the file. Today's calls are added after it, marked as what to expect from now on."""
        session = Session(self._settings, store.read(self.path))
        try:
            if session.path != self.path:
                raise UsageError(
                    f"Nothing was accepted: {self.path.name} is an export, is read-only or is open in a playground. "
                    "`playground replay --save` makes a case of it, which can be updated."
                )
            for each in changed:
                self._append(session, each)
            if not session.is_saved:
                raise UsageError(f"{self.path} could not be written, so not everything was accepted.")
        finally:
            session.close()

    def _append(self, session: Session, replayed: Replayed) -> None:
        call, timeline = replayed.call, session.timeline
        assert call and call.spec and call.finished
        finished, original = call.finished, timeline.original(timeline.calls[replayed.recorded.id])
        if original.in_conversation:  # like any rerun, it can answer the model on a branch
            edited = call.arguments if call.arguments != original.proposed.arguments else None
            sent = answer_text(
                call.status, call.result, call.error, edited, self._settings.max_sent_chars, call.result_text, call.told
            )
            finished = finished.replace(sent=sent)
        if timeline.tools.get(call.tool) != call.spec:
            session.append(ev.ToolsChanged(tools=[call.spec]))
        proposed = call.proposed.replace(rerun_of=replayed.recorded.id, accepted=True)
        for event in (proposed, call.validated, call.decided, call.started, finished):
            if event:
                session.append(event)
