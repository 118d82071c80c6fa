"""What search and navigation return."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Hit:
    """A class, a property, or a collapsed group of properties."""

    iri: str
    label: str
    description: str = ""
    children: int = 0  # subclasses, or the properties in a group
    inverse: bool = False  # the property runs from the object to the subject
    score: float | None = None  # in navigation, the best of it and all beneath it
    group: bool = False  # pass `iri` as a scope to open it
    best: str = ""  # the label of the term that has that score
    settled: bool = False  # search clears its threshold with it
