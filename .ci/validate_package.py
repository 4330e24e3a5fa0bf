"""Validate a data package against the official schemas, which dplib-py and cffconvert distribute."""

import json
import sys
from importlib.metadata import distribution
from pathlib import Path

import jsonschema
import yaml

# The distribution and the path of the schema of each file. JSON is valid YAML, so one parser reads both.
SCHEMA_LOCATIONS = {
    "datapackage.json": ("dplib-py", "dplib/profiles/2.0/datapackage.json"),
    "CITATION.cff": ("cffconvert", "cffconvert/schemas/1.2.0/schema.json"),
}

for file_name, (distribution_name, schema_path) in SCHEMA_LOCATIONS.items():
    schema = json.loads(distribution(distribution_name).locate_file(schema_path).read_bytes())
    document = yaml.safe_load(Path(sys.argv[1], file_name).read_bytes())
    jsonschema.validate(
        document, schema, jsonschema.Draft7Validator, format_checker=jsonschema.FormatChecker()
    )
