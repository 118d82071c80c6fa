"""Read MISP galaxy clusters: those that pymispgalaxies ships, or a user's newer ones."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from threatloom.errors import ThreatloomError, UsageError
from threatloom.knowledge.entries import ATTACK, Entry, Kind, attack_domain, galaxy_tag

# Malpedia's cluster is left out: its terms are non-commercial.
CLUSTERS: dict[str, Kind] = {
    "mitre-attack-pattern": "technique",
    "mitre-intrusion-set": "actor",
    "mitre-malware": "software",
    "mitre-tool": "software",
    "threat-actor": "actor",
    "microsoft-activity-group": "actor",
    "tool": "software",
    "backdoor": "software",
    "banker": "software",
    "botnet": "software",
    "rat": "software",
    "stealer": "software",
    "ransomware": "software",
    "android": "software",
    "exploit-kit": "software",
    "country": "country",
}


def cluster_files(folder: Path | None) -> list[Path]:
    """A file for each of CLUSTERS: from `folder` if that has it, or else the packaged one."""
    package = find_spec("pymispgalaxies")  # importing it would load a schema validator
    if package is None or package.origin is None:
        raise ThreatloomError("pymispgalaxies is not installed; install Threatloom again.")
    packaged = Path(package.origin).parent / "data" / "misp-galaxy" / "clusters"
    files = {name: packaged / f"{name}.json" for name in CLUSTERS}
    if folder is not None:
        clusters = folder / "clusters" if (folder / "clusters").is_dir() else folder
        newer = {name: path for name in CLUSTERS if (path := clusters / f"{name}.json").is_file()}
        if not newer:
            raise UsageError(
                f"{folder}: holds no galaxy cluster such as threat-actor.json; "
                "give a copy of misp-galaxy or its clusters folder."
            )
        files |= newer
    return list(files.values())


def cluster_entries(galaxy: str, cluster: Any) -> Iterator[Entry]:
    """The entries of one parsed cluster file."""
    kind, values = CLUSTERS[galaxy], cluster["values"]
    if galaxy.startswith("mitre-"):
        yield from _attack_entries(galaxy, values)
        return
    for value in values:
        tag, meta = galaxy_tag(galaxy, value["value"]), value.get("meta", {})
        if kind == "country":
            yield Entry(f"iso3166:{meta['ISO']}", kind, value["description"].strip(), galaxy, tag)
        elif not value.get("revoked"):
            synonyms = tuple(meta.get("synonyms", ()))
            yield Entry(tag, kind, value["value"].strip(), galaxy, tag, synonyms)


def _attack_entries(galaxy: str, values: Any) -> Iterator[Entry]:
    ids = {value["uuid"]: value["meta"]["external_id"] for value in values}
    for value in values:
        id_, phases = ids[value["uuid"]], value["meta"].get("kill_chain", ())
        successors = [
            ids.get(link["dest-uuid"], "")
            for link in value.get("related", ())
            if value.get("revoked") and link["type"] == "revoked-by"
        ]
        yield Entry(
            id_,
            CLUSTERS[galaxy],
            value["value"].removesuffix(f" - {id_}"),
            ATTACK,
            galaxy_tag(galaxy, value["value"]),
            tuple(value["meta"].get("synonyms", ())),
            tuple(dict.fromkeys(phase.rpartition(":")[2] for phase in phases)),
            attack_domain(phases[0]) if phases else "",
            successors[0] if successors else "",
        )
