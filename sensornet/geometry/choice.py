"""Keys whose value picks one of several models, as a name or as a table with a `kind`."""

from typing import Any

from pydantic import BeforeValidator

from sensornet.errors import SettingError
from sensornet.model import Kinds


def one_of(kinds: Kinds[Any]) -> BeforeValidator:
    """`"ball"` is short for `{ kind = "ball" }`."""

    def build(value: Any) -> Any:
        if not isinstance(value, str):
            return kinds.build(value)
        try:
            return kinds.build({"kind": value})
        except SettingError as error:
            raise ValueError(error.reason) from None

    return BeforeValidator(build)
