"""Where settings come from: flags first, then NETMON_ variables, then one TOML file."""

import json
import re
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, EnvSettingsSource, NoDecode, SettingsError

from netmon.model.errors import NetmonError
from netmon.model.text import split_names

Model = TypeVar("Model", bound=BaseSettings)

_LIKE_THE_FLAGS = {"netmon_broker": "netmon_broker__url", "netmon_topic": "netmon_broker__topics"}
_PATHS = re.compile(r"\.(state|(broker\.|subscriptions\.)?\w+_file|signals\.tag_list|subscriptions\.\w+\.file)")


def gather(model: type[Model], config: Path | None, flags: Mapping[str, Any]) -> Model:
    try:
        variables = _Variables(model)()
    except SettingsError as error:
        raise NetmonError(f"a NETMON_ variable begins like JSON, but is not valid JSON ({error})") from None
    return validate(model, _merge(_merge(_read_file(config) if config else {}, variables), flags))


def validate(model: type[Model], given: Mapping[str, Any]) -> Model:
    if own := next((name for name in given if name.startswith("_")), None):  # pydantic-settings would obey it
        raise NetmonError(f"there is no setting {own!r}; remove it")
    try:
        return model(**given)
    except ValidationError as error:
        raise NetmonError("\n".join(_explain(model, each) for each in error.errors()[:5])) from None


class _Variables(EnvSettingsSource):
    """A list may be written a,b as well as in JSON."""

    def __init__(self, model: type[BaseSettings]) -> None:
        super().__init__(model)
        self.env_vars = {_LIKE_THE_FLAGS.get(name, name): value for name, value in self.env_vars.items()}

    def decode_complex_value(self, field_name: str, field: Any, value: Any) -> Any:
        if NoDecode in getattr(field, "metadata", ()):
            return value
        return json.loads(value) if value.lstrip()[:1] in "[{" else split_names(value)


def _read_file(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise NetmonError(f"cannot read the settings in {path}: {error.strerror}") from None
    except UnicodeError:
        raise NetmonError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise NetmonError(f"{path} is not valid TOML: {error}. Text needs quotes, as in period = '5s'") from None
    if isinstance(table.get("broker"), str):
        table["broker"] = {"url": table["broker"]}
    return _anchor(table, "", path.absolute().parent)


def _anchor(value: Any, key: str, folder: Path) -> Any:
    """Paths in a file start from the file's own folder, wherever netmon is run from."""
    if isinstance(value, dict):
        return {name: _anchor(inner, f"{key}.{name}", folder) for name, inner in value.items()}
    if isinstance(value, list):
        return [_anchor(inner, key, folder) for inner in value]
    return str(folder / Path(value).expanduser()) if isinstance(value, str) and _PATHS.fullmatch(key) else value


def _merge(below: Any, above: Mapping[str, Any]) -> Any:
    if not isinstance(below, dict):
        return below  # for the model to refuse
    merged = dict(below)
    for name, value in above.items():
        if isinstance(value, Mapping):
            merged[name] = _merge(merged.get(name, {}), value)
        elif value is not None:
            merged[name] = value
    return merged


def _explain(model: type[BaseModel], error: ErrorDetails) -> str:
    """Never quotes the value, which may be a secret."""
    place = ".".join(str(step + 1) if isinstance(step, int) else step for step in error["loc"])
    if error["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        guess = _nearest([step for step in error["loc"] if isinstance(step, str)], _names(model))
        return f"there is no setting {place!r}; " + (f"did you mean {guess}?" if guess else "remove it")
    message = error["msg"].removeprefix("Value error, ").replace("a valid tuple", "a list, written [...]")
    return f"setting {place}: {message}" if place else message


def _nearest(wrong: list[str], names: list[str]) -> str | None:
    """A like name in the same section, or else the likest in any."""
    section = ".".join(wrong[:-1])
    for choice in ([name for name in names if name.rpartition(".")[0] == section], names):
        known = {name.rpartition(".")[2]: name for name in reversed(choice)}
        if guess := get_close_matches(wrong[-1], known, 1, cutoff=0.75):
            return known[guess[0]]
    return None


def _names(kind: Any) -> list[str]:
    """The dotted names of the settings within a type."""
    if not isinstance(kind, type) or not issubclass(kind, BaseModel):
        return [name for inner in get_args(kind) for name in _names(inner)]
    fields = kind.model_fields
    return [*fields, *(f"{name}.{inner}" for name, field in fields.items() for inner in _names(field.annotation))]
