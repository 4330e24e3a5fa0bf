"""One source: draft its rules, reconcile it, check it and certify it."""
