"""Inference of a source's rule file, and of its schema where none is known."""

from frpcurate.curation.inference.drafting.draft import Draft, draft_rules

__all__ = ["Draft", "draft_rules"]
