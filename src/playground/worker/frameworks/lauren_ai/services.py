"""Building a lauren-ai tool class, with its constructor's services, without the application around it."""

from __future__ import annotations

import inspect
import typing
from typing import Any

from playground.authoring.errors import ToolDefinitionError
from playground.worker.adapters.common import built, settled
from playground.worker.binding import is_a
from playground.worker.importer import top_level_values

_INJECTABLE = "__lauren_injectable__"

_singletons: dict[Any, Any] = {}
"""Each tool gets a container of its own, so that one's missing service spoils no other. They share these."""


def resolve(kind: type) -> Any:
    if _INJECTABLE not in vars(kind):  # lauren-ai is installed without lauren
        return built(kind)
    from lauren import DIContainer
    from lauren.exceptions import LaurenError

    values = list(top_level_values())
    container = next((each for each in values if is_a(each, DIContainer) and each.has_provider(kind)), None)
    try:
        if container is None:
            container = DIContainer()
            _register(container, kind, _with_modules_providers(values))
        container.compile()
        instance = settled(container.resolve(kind))
    except LaurenError as error:
        raise ToolDefinitionError(
            f"{kind.__name__} cannot be built: {error}. Mark the service @injectable(), "
            f"or make an instance of it, or of {kind.__name__}, at the top level of the file."
        ) from None
    _singletons.update(container.singletons())
    return instance


def _with_modules_providers(values: list[Any]) -> list[Any]:
    modules = [inspect.getattr_static(value, "__lauren_module__", None) for value in values]
    return [*(provider for module in modules if module for provider in module.providers), *values]


def _register(container: Any, token: Any, known: list[Any]) -> None:
    """Add whatever provides `token`, and all that it needs in turn. What is missing, `compile` reports."""
    if typing.get_origin(token) is list:
        token = typing.get_args(token)[0]
    if container.has_provider(token):
        return
    if token in _singletons:
        container.register_value(token, _singletons[token])
        return
    custom = [each for each in known if type(each).__name__ == "CustomProvider" and each.provide == token]
    marked = {id(each): each for each in (token, *known) if _provides(each, token)}
    made = [each for each in known if token in type(each).__mro__ and token.__module__ != "builtins"]
    if custom:
        providers = [container.register_custom(custom[0])]
    elif made:
        providers = [container.register_value(token, made[0])]
    else:
        providers = [container.register(each) for each in marked.values() if not container.has_provider(each)]
    for provider in providers:
        for _, needed in (*provider.deps, *provider.field_deps):
            _register(container, needed, known)


def _provides(candidate: Any, token: Any) -> bool:
    meta = vars(candidate).get(_INJECTABLE) if is_a(candidate, (type, type(resolve))) else None
    return meta is not None and (candidate is token or token in meta.provides)
