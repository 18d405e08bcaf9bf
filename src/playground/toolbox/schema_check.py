"""Judging values by a JSON Schema alone, where no worker has a validator for them."""

from __future__ import annotations

from typing import Any

from playground.authoring.errors import ToolDefinitionError, ToolInputValidationError
from playground.authoring.schemas import SchemaValidator
from playground.ipc.definition import ToolSpec
from playground.ipc.messages import CallContext
from playground.ipc.outcome import FailureData, Outcome
from playground.toolbox.source import Refused, Validated

NO_CONTEXT = CallContext(call_id="", turn=0, session_id="", user=None, state={})


def refusal(fields: dict[str, str]) -> Refused:
    """`fields` has what is wrong with each."""
    error = FailureData(type="InvalidArguments", message=str(ToolInputValidationError(fields)), fields=fields)
    return Refused(Outcome("invalid", error=error))


def require_fit(schema: dict[str, Any], value: Any) -> None:
    """Raises `Refused`."""
    try:
        SchemaValidator(schema).validate(value)
    except ToolInputValidationError as error:
        raise refusal(error.fields) from None
    except ToolDefinitionError as error:
        raise Refused.invalid("InvalidSchema", f"This cannot be checked. {error}") from None


async def by_schema(spec: ToolSpec, values: dict[str, Any]) -> Validated:
    """A form's check. Raises `Refused`."""
    require_fit(spec.input_schema, values)
    return Validated(spec, values, NO_CONTEXT, values)
