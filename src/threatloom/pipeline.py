"""The order of the stages."""

from dataclasses import dataclass, replace

from threatloom.agents.roles import Progress, Team, no_progress
from threatloom.agents.teams import load_team
from threatloom.errors import ThreatloomError
from threatloom.graph import STAGES, Graph, Stage
from threatloom.knowledge import Knowledge, load_knowledge
from threatloom.ontology import Discoverer, load_ontology
from threatloom.settings import Settings
from threatloom.stages.conform import conform
from threatloom.stages.curate import curate
from threatloom.stages.extract import extract
from threatloom.stages.typing import assign_types
from threatloom.stages.verify import verify


def _reopened(graph: Graph, stage: Stage) -> Graph:
    """Without the gaps that running `stage` again can fill. Unverified facts need extracting."""
    redone = {"extract": STAGES[1:], "verify": ()}.get(stage, (stage,))
    prefixes = tuple(f"{name}: " for name in redone)
    return replace(
        graph, incomplete=tuple(g for g in graph.incomplete if not g.startswith(prefixes))
    )


@dataclass(frozen=True)
class Pipeline:
    """Build it once and run it on many reports: models load on first use and are kept."""

    team: Team
    discoverer: Discoverer
    knowledge: Knowledge

    @classmethod
    def from_settings(cls, settings: Settings, team: Team | None = None) -> "Pipeline":
        team = team or load_team(settings)
        discoverer = Discoverer(load_ontology(settings.ontology), team.typer, settings)
        return cls(team, discoverer, load_knowledge(settings))

    def run(
        self,
        graph: Graph,
        first: Stage = "extract",
        last: Stage = "conform",
        progress: Progress = no_progress,
    ) -> Graph:
        """Run the stages from `first` to `last` on a graph, such as `read` gives."""
        if STAGES.index(first) > STAGES.index(graph.stage) + 1:
            raise ThreatloomError(
                f"{graph.report.source}: the graph stops after {graph.stage}; "
                f"rerun it from {STAGES[STAGES.index(graph.stage) + 1]}."
            )
        typed = STAGES.index(first) > STAGES.index("type")
        if typed and graph.ontology != self.discoverer.ontology.name:
            raise ThreatloomError(
                f"{graph.report.source}: the graph is typed against {graph.ontology}; "
                "rerun it from type to change that."
            )
        for stage in STAGES[STAGES.index(first) : STAGES.index(last) + 1]:
            progress(stage, 0, 1)
            done = self._run_stage(stage, _reopened(graph, stage), progress)
            warnings, rejected = dict.fromkeys(done.warnings), dict.fromkeys(done.rejected)
            graph = replace(done, stage=stage, warnings=(*warnings,), rejected=(*rejected,))
        return graph

    def _run_stage(self, stage: Stage, graph: Graph, progress: Progress) -> Graph:
        match stage:
            case "read":
                return graph
            case "extract":
                return extract(graph, self.team.extractor, self.knowledge, progress)
            case "type":
                return assign_types(graph, self.discoverer)
            case "verify":
                return verify(graph, self.team.verifier, progress)
            case "curate":
                curated = curate(graph, self.team.curator, self.team.verifier)
                return assign_types(self.knowledge.link(curated), self.discoverer, only_new=True)
            case "conform":
                return conform(graph, self.discoverer)
