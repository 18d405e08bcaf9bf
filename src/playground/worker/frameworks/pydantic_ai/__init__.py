"""PydanticAI."""

PAUSES = {
    ("pydantic_ai.exceptions", name): lambda pause: getattr(pause, "metadata", None)
    for name in ("ApprovalRequired", "CallDeferred")
}
