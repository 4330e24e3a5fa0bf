"""What a dataset should be: schema and rule files, units and expressions."""
