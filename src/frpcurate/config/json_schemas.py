"""JSON Schemas of the YAML formats, with which editors complete and check them.

`python -m frpcurate.config.json_schemas` writes them to `schemas/`.
"""

import json
from typing import Any

from frpcurate.config.fields import ConfigModel
from frpcurate.config.files import BUNDLED_DIRECTORY
from frpcurate.config.rules import Rules
from frpcurate.config.schema import Schema
from frpcurate.config.study import StudyConfig


def build_json_schemas() -> dict[str, dict[str, Any]]:
    """Return the JSON Schema of each YAML format, by file name."""
    models: dict[str, type[ConfigModel]] = {"schema": Schema, "rules": Rules, "study": StudyConfig}
    return {f"{name}.schema.json": model.model_json_schema() for name, model in models.items()}


if __name__ == "__main__":
    for file, content in build_json_schemas().items():
        (BUNDLED_DIRECTORY / "schemas" / file).write_text(
            json.dumps(content, indent=1) + "\n", encoding="utf-8"
        )
