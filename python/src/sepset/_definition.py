"""What `load` and `start` take as a model: files, networks, or a dict of them by agent."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ._errors import InputError
from ._names import Labels, Names, texts
from ._networks import Family, read_network

Links = Mapping[tuple[str, str], Names] | Iterable[tuple[str, str]]


@dataclass
class Definition:
    """A file, or else the sections of a system file together with some agents' networks."""

    file: Path | None = None
    files: dict[str, Path | None] = field(default_factory=dict)  # By agent; None for a network.
    networks: dict[str, list[Family]] = field(default_factory=dict)
    labels: dict[str, Labels] = field(default_factory=dict)
    sections: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        model: object,
        links: Links | None,
        owners: Mapping[Any, str] | None,
        sensing: Mapping[str, Any] | None,
    ) -> "Definition":
        definition = cls(sections=_sections(links, owners, sensing))
        if not isinstance(model, Mapping):
            if definition.sections:
                raise InputError(
                    "`links`, `owners` and `sensing` go with a dict of models by agent"
                )
            if isinstance(model, str | os.PathLike):
                return cls(file=Path(model).expanduser())
            model = {"network": model}
        for key, each in model.items():
            name = str(key)
            if isinstance(each, str | os.PathLike):
                definition.files[name] = Path(each).expanduser().absolute()
            else:
                definition.files[name] = None
                definition.networks[name], definition.labels[name] = read_network(each)
        return definition

    def system_file(self) -> str:
        """Its text, as JSON, which is YAML too. A network that has no file goes by its agent."""
        agents = {name: {"model": str(file or name)} for name, file in self.files.items()}
        return json.dumps({"agents": agents, **self.sections}, ensure_ascii=False, default=str)


def _sections(
    links: Links | None, owners: Mapping[Any, str] | None, sensing: Mapping[str, Any] | None
) -> dict[str, Any]:
    """Those that are given, as a system file has them."""
    if isinstance(links, Mapping):
        entries = [{"between": texts(ends), "shared": texts(each)} for ends, each in links.items()]
    else:
        entries = [{"between": texts(ends)} for ends in links or []]
    owned = {str(variable): str(agent) for variable, agent in (owners or {}).items()}
    sections = {"links": entries, "owners": owned, "sensing": sensing}
    return {key: section for key, section in sections.items() if section}
