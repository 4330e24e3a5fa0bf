# The hooks run the tools of the active development environment, so their versions match CI.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: ruff check --fix
        language: unsupported
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: ruff format
        language: unsupported
        types: [python]
      - id: import-rules
        name: import rules
        entry: lint-imports
        language: unsupported
        files: ^(src/|pyproject\.toml)
        pass_filenames: false
