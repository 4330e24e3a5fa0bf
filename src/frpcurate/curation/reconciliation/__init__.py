"""Application of a rule file to a source, producing a table and its ledger."""
