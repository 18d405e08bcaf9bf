"""Approval and pdb at a plain terminal."""

from __future__ import annotations

import asyncio
import os
import sys

from playground.analysis.effect_rows import last_time
from playground.cli.streams import has_keyboard, tell
from playground.engine import form_answers
from playground.engine.allowances import how_to_allow
from playground.engine.approval import Decision, Question, nobody
from playground.engine.arguments import typed_value
from playground.engine.runner import CallRunner
from playground.errors import UsageError
from playground.ipc import posix
from playground.ipc.messages import FormAnswer, FormQuestion, Pause
from playground.sessions.entries import Call, Entry
from playground.text import as_json, strict_json
from playground.toolbox.source import Refused

_READING_TIME = 0.3
"""Seconds after a question is printed in which no key can be meant for it."""


class Terminal:
    def __init__(self, runner: CallRunner) -> None:
        self._runner = runner
        self._keyboard = asyncio.Lock()
        self._said = ""
        self._debugging: dict[str, asyncio.Task[None]] = {}
        runner.session.listeners.append(self._notice_pause)

    async def approve(self, question: Question) -> Decision:
        async with self._keyboard:
            tell(f"\n{question.call.tool} {as_json(question.validated.values, 2)}")
            for line in last_time(question.earlier, 120):
                tell(line)
            if question.why:
                tell(question.why)
            choices = "y run, n deny" + ("" if question.validated.why_fixed else ", e edit, m answer")
            choices += ", a always" if question.always else ""
            self._said = ""
            try:
                await asyncio.sleep(_READING_TIME)
                while True:
                    posix.discard_typed_input(sys.stdin.fileno())
                    if decision := await self._act((await _ask(f"{choices}: ")).strip(), question):
                        return decision
            except EOFError:
                return Decision("deny", reason=self._said)
            except asyncio.CancelledError:
                tell(f"\nThe question about {question.call.tool} is withdrawn.")
                raise

    async def _act(self, line: str, question: Question) -> Decision | None:
        """Only a line that is nothing but a yes runs the call: "yes, but not that one" is a sentence."""
        key, _, rest = line.partition(" ")
        match key.lower():
            case "y" | "yes" if not rest:
                return Decision("run")
            case "n" | "no":
                reason = line if rest and key.lower() == "no" else rest
                return Decision("deny", reason=reason or self._said or await _ask("Reason (optional): "))
            case "a" if question.always and not rest:
                posix.discard_typed_input(sys.stdin.fileno())
                answer = await _ask(f"Allow every call of {question.call.tool} until this command ends? [y/N] ")
                if answer.strip().lower() in ("y", "yes"):
                    self._runner.allow(question.always)
                    return Decision("run")
            case "e" | "m" if question.validated.why_fixed:
                tell(f"This call can only be run or denied. {question.validated.why_fixed}")
            case "m":
                return Decision("answer", answer=typed_value(rest or await _ask("Answer (text or JSON): "), set()))
            case "e":
                try:
                    arguments = strict_json(rest or await _ask("Arguments as JSON: "))
                    if not isinstance(arguments, dict):
                        raise ValueError("write a JSON object")
                    return Decision("run", edited=await question.check(arguments))
                except (ValueError, Refused) as error:
                    tell(f"Not usable: {error}")
            case _ if line:
                self._said = f"{self._said} {line}".strip()
                tell("That is not one of the choices, so nothing ran. n denies, and gives your words as the reason.")
        return None

    def _notice_pause(self, entry: Entry | None) -> None:
        if not isinstance(entry, Call):
            return
        if entry.live and entry.live.pause:
            if entry.id not in self._debugging:
                self._debugging[entry.id] = asyncio.create_task(self._answer(entry, entry.live.pause))
        elif task := self._debugging.pop(entry.id, None):
            task.cancel()

    async def _answer(self, call: Call, pause: Pause) -> None:
        async with self._keyboard:
            answer = await (_pdb(pause["output"]) if pause["kind"] == "debugger" else fill_in(call.tool, pause))
        del self._debugging[call.id]
        self._runner.running[call.id].answer(answer)


async def _pdb(output: str) -> str:
    tell(output, end="")
    try:
        return await _read_line("(Pdb) ")
    except EOFError:
        return "quit"


async def fill_in(tool: str, question: FormQuestion) -> FormAnswer:
    posix.discard_typed_input(sys.stdin.fileno())
    tell(f"\n{tool} asks (Ctrl-D declines): {question['message']}")
    while True:
        try:
            if not form_answers.has_fields(question):
                return form_answers.from_text(question, await _read_line("Answer: "))
            values = {}
            for name, schema in question["schema"]["properties"].items():
                schema = schema if isinstance(schema, dict) else {}
                wanted = as_json(schema["enum"]) if "enum" in schema else schema.get("type", "text or JSON")
                if text := await _read_line(f"{name} ({wanted}): "):
                    values[name] = form_answers.typed(text, schema)
                elif "default" in schema:
                    values[name] = schema["default"]
            if not question["schema"]["properties"]:
                await _read_line("Enter accepts: ")
            return form_answers.accepted(question, values)
        except (UsageError, Refused) as error:
            tell(f"Not usable: {error}")
        except EOFError:
            return form_answers.DECLINED


async def _ask(question: str) -> str:
    """The question gets a line of its own, as a program's spinner erases the line that has the cursor."""
    return await _read_line(f"{question}\n> ")


async def _read_line(prompt: str) -> str:
    """Like `input`, but the loop keeps running and the wait can be cancelled."""
    tell(prompt, end="")
    loop, descriptor, typed = asyncio.get_running_loop(), sys.stdin.fileno(), asyncio.Event()
    loop.add_reader(descriptor, typed.set)
    try:
        await typed.wait()
    finally:
        loop.remove_reader(descriptor)
    if not (data := os.read(descriptor, 1 << 16)):
        raise EOFError
    return data.decode("utf-8", "replace").rstrip("\n")


def ask_at_terminal(runner: CallRunner, interactive: bool = True) -> None:
    """Let the runner ask about calls. With no keyboard, each refusal says how to allow that call."""
    told: set[str] = set()

    async def refuse(question: Question) -> Decision:
        refusal = f"playground: {question.call.tool} needs approval, and there is no terminal to ask at."
        if (text := "\n  ".join([refusal, *how_to_allow(question, runner)])) not in told:
            told.add(text)
            tell(text)
        return await nobody(question)

    runner.gate.approver = Terminal(runner).approve if interactive and has_keyboard() else refuse
