"""PydanticAI."""
