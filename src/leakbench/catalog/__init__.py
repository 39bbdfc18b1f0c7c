"""Cases, their variants and their pins, as read from disk."""

from leakbench.catalog.case import REPORTED, Case, Pin, Variant
from leakbench.catalog.lookup import Catalog

__all__ = ["REPORTED", "Case", "Catalog", "Pin", "Variant"]
