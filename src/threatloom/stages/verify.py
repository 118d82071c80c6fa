"""Keep only the facts that their evidence states."""

from collections.abc import Sequence
from dataclasses import replace

from threatloom.agents.roles import Progress, Verdict, Verifier, no_progress
from threatloom.graph import DENIED, Fact, Graph
from threatloom.stages.merging import without_repeats

_JUDGED = ("extract", "curate")  # the origins of facts that a model proposed


def _objection(verdict: Verdict) -> str | None:
    if verdict.failed:
        return f"it could not be verified: {verdict.reason}"
    if verdict.modality == "denied":
        return DENIED
    if verdict.support == "none":
        return verdict.reason or "the evidence does not state it"
    return None


def add_verified(
    graph: Graph,
    facts: Sequence[Fact],
    verifier: Verifier,
    stage: str,
    progress: Progress = no_progress,
) -> Graph:
    """Judge each piece of evidence of each fact, and add what passes to the graph."""
    claims = [replace(fact, evidence=(span,)) for fact in facts for span in fact.evidence]
    verdicts = verifier.verify(graph, claims, progress) if claims else []
    kept, rejected, gaps = list(graph.facts), list(graph.rejected), list(graph.incomplete)
    for claim, verdict in zip(claims, verdicts, strict=True):
        confidence = claim.confidence if verdict.confidence is None else verdict.confidence
        judged = replace(claim, confidence=confidence)
        if reason := _objection(verdict):
            rejected.append(graph.rejection(judged, stage, reason))
            if verdict.failed:
                gaps.append(f"{stage}: {' '.join(graph.statement(claim))}: {verdict.reason}")
        else:
            judged = replace(judged, evidence=(verdict.evidence or claim.evidence[0],))
            kept.append(
                replace(
                    judged,
                    modality="hedged" if verdict.modality == "hedged" else "asserted",
                    support="explicit" if verdict.support == "explicit" else "entailed",
                )
            )
    result = replace(graph, facts=tuple(kept), rejected=tuple(rejected), incomplete=tuple(gaps))
    return without_repeats(result, stage)


def verify(graph: Graph, verifier: Verifier, progress: Progress = no_progress) -> Graph:
    proposed = [fact for fact in graph.facts if fact.origin in _JUDGED]
    by_rule = tuple(fact for fact in graph.facts if fact.origin not in _JUDGED)
    verified = add_verified(replace(graph, facts=by_rule), proposed, verifier, "verify", progress)
    in_order = sorted(verified.facts, key=lambda fact: min(fact.evidence))
    return replace(verified, facts=tuple(in_order))
