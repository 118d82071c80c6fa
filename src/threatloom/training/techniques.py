"""Train the technique model: `python -m threatloom.training.techniques DATA`.

docs/knowledge.md describes the data folder. The scores go to the log.
"""

import argparse
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from threatloom.knowledge import load_catalogue
from threatloom.knowledge.entries import parent_of
from threatloom.knowledge.findings import Sighting, findings, sightings
from threatloom.knowledge.model import WEIGHTS, TechniqueModel, best_margins, technique_id
from threatloom.training.techniques_corpus import Corpus, LabelledReport, load_corpus
from threatloom.training.techniques_fitting import Fitter

log = logging.getLogger("threatloom.training.techniques")
FOLDS = 3
FEWEST_EXAMPLES = 10  # for a technique to be cross-validated; it saves time


@dataclass(frozen=True)
class Reading:
    """What a model saw in a report that it was not trained on."""

    report: LabelledReport
    model: TechniqueModel
    seen: Sequence[Sighting]


def read(reports: Iterable[LabelledReport], model: TechniqueModel) -> list[Reading]:
    catalogue = load_catalogue()
    return [Reading(r, model, list(sightings(r.text, model, catalogue))) for r in reports]


def _cross_validate(corpus: Corpus, fitter: Fitter) -> Iterator[Reading]:
    """Fit only what can change a score: TRAM2's techniques, their children, and all parents."""
    common = [id_ for id_ in corpus.techniques if len(fitter.positive[id_]) >= FEWEST_EXAMPLES]
    related = (id_ for id_ in common if parent_of(id_) in {id_, *fitter.covered})
    techniques = sorted({*fitter.covered, *related})
    for fold in range(FOLDS):
        log.info("Fold %d of %d", fold + 1, FOLDS)
        held_out = corpus.reports[fold::FOLDS]
        yield from read(held_out, fitter.fit(techniques, [report.name for report in held_out]))


def calibrate(readings: Iterable[Reading], covered: set[str]) -> NDArray[np.float32]:
    """Learn from the reports' keys, for the techniques that each key could have listed."""
    summaries, listed = [], []
    for reading in readings:
        margins = defaultdict(list)
        for sighting in reading.seen:
            if sighting.margin is not None and not sighting.objection:
                margins[sighting.technique].append(sighting.margin)
        for id_, own in margins.items():
            if id_ in covered if reading.report.source == "tram2" else id_ == parent_of(id_):
                summaries.append(best_margins(own))
                listed.append(id_ in reading.report.techniques)
    fitted = LogisticRegression().fit(summaries, listed)
    return np.array([*fitted.coef_[0], *fitted.intercept_], np.float32)


def measure(readings: Iterable[Reading], scope: set[str] | None = None, cited: bool = True) -> str:
    """Mean scores a report, within `scope` if given. AnnoCTR's keys name parents only."""
    catalogue, rows = load_catalogue(), []
    for reading in readings:
        seen = [sighting for sighting in reading.seen if cited or sighting.margin is not None]
        said = {finding.technique for finding in findings(seen, reading.model, catalogue)}
        key = set(reading.report.techniques)
        if reading.report.source == "annoctr":
            said = set(map(parent_of, said))
        if scope is not None:
            said, key = said & scope, key & scope
        hits, total = len(said & key), len(said) + len(key)
        if total:
            rows.append((hits / max(len(said), 1), hits / max(len(key), 1), 2 * hits / total))
    return "P {:.1f}, R {:.1f}, F1 {:.1f}".format(*100 * np.mean(rows, axis=0))


def train(corpus: Corpus) -> TechniqueModel:
    fitter = Fitter(corpus.examples)
    readings = list(_cross_validate(corpus, fitter))
    calibration = calibrate(readings, fitter.covered)
    readings = [replace(r, model=replace(r.model, calibration=calibration)) for r in readings]
    for source, scope in (("tram2", fitter.covered), ("annoctr", None)):
        own = [reading for reading in readings if reading.report.source == source]
        log.info("%s, cross-validated: %s", source, measure(own, scope))
    log.info("Fitting %d techniques", len(corpus.techniques))
    return replace(fitter.fit(corpus.techniques), calibration=calibration)


def log_dev_scores(corpus: Corpus, model: TechniqueModel) -> None:
    readings = read(corpus.dev, model)
    in_tram = {
        parent_of(id_) for r in corpus.reports if r.source == "tram2" for id_ in r.techniques
    }
    beyond = {technique_id(int(number)) for number in model.techniques} - in_tram
    log.info("annoctr dev: %s", measure(readings))
    log.info("annoctr dev, ignoring cited ids: %s", measure(readings, cited=False))
    log.info("annoctr dev, techniques that TRAM2 lacks: %s", measure(readings, beyond))


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the ATT&CK technique model.")
    parser.add_argument("data", type=Path, help="a folder with attack/, tram2/ and annoctr/")
    parser.add_argument("--weights", type=Path, default=WEIGHTS, help="by default the shipped file")
    parser.add_argument("--score-only", action="store_true", help="score the weights as they are")
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    try:
        corpus = load_corpus(options.data)
    except OSError as error:
        parser.error(f"{error.filename}: {error.strerror}")
    if not options.score_only:
        options.weights.write_bytes(train(corpus).to_bytes())
    log_dev_scores(corpus, TechniqueModel.load(options.weights))


if __name__ == "__main__":
    main()
