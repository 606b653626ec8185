"""The base of every JSON object that probekit stores."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

# What a caller gave, which is written back as it was: 0 as 0, and 1e3 as 1000.0.
Number = bool | int | float


class Record(BaseModel):
    """A validated JSON object, which never changes.

    A key that older files lack has a default, and is written only if it was given. A key from a
    later release is kept. So a record writes the keys that it was read from.
    """

    model_config = ConfigDict(strict=True, frozen=True, extra="allow", defer_build=True)

    @classmethod
    def from_json(cls, content: object) -> Self:
        """Validate parsed JSON. A ValueError names the first key that is missing or wrong."""
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            fault = error.errors()[0]
            key = ".".join(map(str, fault["loc"])) or "its content"
            if fault["type"] == "missing":
                raise ValueError(f"it lacks {key}") from error
            if fault["type"] == "value_error":
                raise ValueError(f"{key} {fault['ctx']['error']}") from error
            raise ValueError(f"{key} cannot be {fault['input']!r:.50}") from error

    def to_json(self) -> dict[str, Any]:
        """Return the content as dictionaries and lists, for ``json.dumps``."""
        return self.model_dump(exclude_unset=True)

    def replace(self, **changes: Any) -> Self:
        """Return a validated copy, with these values in place of its own."""
        given = {key: value for key, value in self if key in self.model_fields_set}
        return self.model_validate({**given, **changes})
