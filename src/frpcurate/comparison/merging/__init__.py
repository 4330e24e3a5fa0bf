"""Merge certified sources, with each specimen once and each study under one name."""

from frpcurate.comparison.merging.pipeline import MergedSources, merge_sources

__all__ = ["MergedSources", "merge_sources"]
