"""Inference of a source's layout, column roles and units, as draft rules and a draft schema."""
