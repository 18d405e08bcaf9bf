"""The eval file: prompts or programs, and the calls that each should lead to."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainValidator, field_validator, model_validator

from playground.errors import suggestion
from playground.evals.expectations import Answer, Expect
from playground.files.data_paths import Steps
from playground.files.yaml_document import Document, Shape
from playground.toolbox.catalog import Catalog

NO_TOOL = "none"


class ExpectedCall(Shape):
    """One call that is expected."""

    tool: str | None = None
    arguments: dict[str, Any] = {}
    match: Literal["subset", "exact"] = "subset"
    result: Any = None

    @field_validator("tool")
    @classmethod
    def _none_is_no_tool(cls, tool: str | None) -> str | None:
        return None if tool == NO_TOOL else tool

    @model_validator(mode="after")
    def _details_need_a_tool(self) -> Self:
        if self.tool is None and (stray := self.model_fields_set & {"arguments", "match", "result"}):
            raise ValueError(f"has {min(stray)} but names no tool")
        return self


class RightReply(ExpectedCall):
    """A right reply: one call, none, or with `calls` several in any order."""

    calls: Annotated[list[ExpectedCall], Field(min_length=1)] | None = None

    @model_validator(mode="after")
    def _says_what_is_right(self) -> Self:
        ways = [name for name in ("tool", "calls", "one_of") if name in type(self).model_fields]
        given = [name for name in ways if name in self.model_fields_set]
        if len(given) != 1 or (given != ["tool"] and getattr(self, given[0]) is None):
            raise ValueError(f"needs exactly one of {', '.join(ways)}. Where no call is right, write tool: {NO_TOOL}")
        if any(each.tool is None for each in self.calls or []):
            raise ValueError("has an entry in calls that names no tool")
        return self

    @property
    def wanted(self) -> list[ExpectedCall]:
        return self.calls or ([self] if self.tool else [])


class EarlierTurn(Shape):
    user: str
    assistant: str


class Case(RightReply):
    prompt: str
    name: str = ""
    history: list[EarlierTurn] = []
    one_of: Annotated[list[RightReply], Field(min_length=1)] | None = None

    @field_validator("prompt")
    @classmethod
    def _not_blank(cls, prompt: str) -> str:
        if not prompt.strip():
            raise ValueError("must not be empty")
        return prompt

    @property
    def answers(self) -> list[RightReply]:
        return self.one_of or [self]

    @property
    def key(self) -> str:
        return _key(self)


class ProgramCase(Shape):
    """A program that is run whole, against its own model. `timeout` is in seconds."""

    command: Annotated[list[str], Field(min_length=1)]
    name: str = ""
    input: list[str] = []
    stand_ins: dict[str, Answer] = {}
    expect: Expect = Field(default_factory=Expect)
    timeout: Annotated[float, Field(gt=0)] = 600

    @property
    def key(self) -> str:
        return _key(self)


def _key(case: Shape) -> str:
    """The same in two runs only if they asked the same and expected the same."""
    content = case.model_dump(exclude={"name"}, exclude_defaults=True)
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:12]


def _case_of_its_kind(data: Any) -> Case | ProgramCase:
    return (ProgramCase if isinstance(data, dict) and "command" in data else Case).model_validate(data)


class EvalFile(Shape):
    cases: Annotated[list[Annotated[Case | ProgramCase, PlainValidator(_case_of_its_kind)]], Field(min_length=1)]
    models: list[str] = []
    repeats: Annotated[int, Field(ge=1)] = 1
    threshold: Annotated[float, Field(ge=0, le=1)] | None = None
    system: str | None = None
    temperature: Annotated[float, Field(ge=0)] | None = None
    max_tokens: Annotated[int, Field(ge=1)] | None = None


@dataclass(frozen=True)
class Suite:
    document: Document
    contents: EvalFile

    @classmethod
    def read(cls, path: Path) -> Suite:
        document = Document.read(path)
        return cls(document, document.parse(EvalFile, Case, EarlierTurn, ProgramCase, Expect, Answer))

    @property
    def prompts(self) -> dict[int, Case]:
        """The cases that are no programs, by their numbers."""
        return {number: case for number, case in enumerate(self.contents.cases) if isinstance(case, Case)}

    def require_tools(self, catalog: Catalog) -> None:
        """A case that no model could pass is a fault of the file, found before anything is paid for."""
        for steps, wanted in self._expected_calls():
            if (spec := catalog.tools.get(wanted.tool or "")) is None:
                raise self.document.fault((*steps, "tool"), f"is unknown. {catalog.unknown(wanted.tool or '')}")
            names = spec.input_schema.get("properties", {})
            for name in wanted.arguments:
                if names and name not in names and not spec.input_schema.get("additionalProperties"):
                    message = f"is not a parameter of {spec.name}.{suggestion(name, names)}"
                    raise self.document.fault((*steps, "arguments", name), message)

    def _expected_calls(self) -> Iterator[tuple[Steps, ExpectedCall]]:
        for number, case in self.prompts.items():
            for option, answer in enumerate(case.answers):
                steps: Steps = ("cases", number, "one_of", option) if case.one_of else ("cases", number)
                for index, wanted in enumerate(answer.wanted):
                    yield ((*steps, "calls", index) if answer.calls else steps), wanted
