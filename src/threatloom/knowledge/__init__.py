"""What is known beyond the report, offline: ATT&CK, the MISP galaxies, countries and sectors."""

from dataclasses import dataclass

from threatloom.graph import Graph
from threatloom.knowledge.catalogue import Catalogue, load_catalogue
from threatloom.knowledge.linking import link
from threatloom.settings import Settings

__all__ = ["Catalogue", "Knowledge", "load_catalogue", "load_knowledge"]


@dataclass(frozen=True)
class Knowledge:
    catalogue: Catalogue

    def add_techniques(self, graph: Graph) -> Graph:
        """Add the ATT&CK techniques that the report cites or describes, and who used them."""
        from threatloom.knowledge.model import shipped_model  # NumPy: look-ups do without it
        from threatloom.knowledge.techniques import add_techniques

        return add_techniques(graph, shipped_model(), self.catalogue)

    def link(self, graph: Graph) -> Graph:
        """Set `external_ids` and `standard_name`. Entities are never merged or renamed."""
        return link(graph, self.catalogue)


def load_knowledge(settings: Settings) -> Knowledge:
    return Knowledge(load_catalogue(settings.attack, settings.galaxies))
