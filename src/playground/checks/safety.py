"""Parameters that let a model say who is calling."""

from __future__ import annotations

import re
from collections.abc import Iterator

from playground.checks.findings import Fault
from playground.checks.schema_parts import parts, words
from playground.ipc.definition import ToolSpec

_CALLER = re.compile(
    r"(current|acting|logged in|authenticated|requesting) user( id| name| email)?|(caller|requester|actor|tenant) id"
    r"|tenant|is (admin|superuser|staff)|(as|run as) (user|admin)|user role|on behalf of"
)
_OWNER = re.compile(r"(user|org|organi[sz]ation) id")


def faults(spec: ToolSpec) -> Iterator[Fault]:
    for part in parts(spec.input_schema):
        if part.name and part.path == part.name and _is_identity(" ".join(words(part.name)), spec):
            yield Fault(
                "identity-parameter",
                f"{part.name} looks like the caller's identity. A model supplies it, so a prompt can make it anyone's.",
                "Take it from a ToolContext parameter, which the model never sees.",
                part.name,
            )


def _is_identity(phrase: str, spec: ToolSpec) -> bool:
    """In `get_user(user_id)` and `list_tenants(tenant_id)`, the id is what the tool is about."""
    name = words(spec.name)
    is_subject = bool(name) and name[-1].removesuffix("s") in phrase.split()
    return not is_subject and bool(_CALLER.fullmatch(phrase) or _OWNER.fullmatch(phrase))
