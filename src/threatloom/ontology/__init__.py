"""Any OWL, RDFS, SKOS or SHACL ontology, and the discovery of its classes and properties."""

from threatloom.ontology.discovery import Discoverer
from threatloom.ontology.hits import Hit
from threatloom.ontology.index import Index
from threatloom.ontology.load import load_ontology
from threatloom.ontology.model import Class, Ontology, Property, Term

__all__ = ["Class", "Discoverer", "Hit", "Index", "Ontology", "Property", "Term", "load_ontology"]
