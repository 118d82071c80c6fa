"""Other people's readers, which the exports have to satisfy."""

import json

from stix2validator import ValidationOptions, validate_string

from threatloom.export import render_all


def stix_faults(text):
    """Check 103 asks for UUIDv4, which ids that come from content cannot be."""
    results = validate_string(text, ValidationOptions(strict=True, disabled="103", version="2.1"))
    objects = json.loads(text).get("objects", [])
    ids = [object_["id"] for object_ in objects]
    refs = {o[key] for o in objects for key in o if key.endswith("_ref")}
    refs |= {ref for o in objects for key in o if key.endswith("_refs") for ref in o[key]}
    faults = [str(fault) for fault in (*results.errors, *results.warnings)]
    faults += [f"dangling {ref}" for ref in refs - set(ids)]
    return faults + ["repeated id"] * (len(ids) - len(set(ids)))


def stix_objects(*graphs):
    return json.loads(render_all(graphs, "stix"))["objects"]
