"""Test that the examples in the docs run and that the reference pages are complete."""

import re
import shlex
from pathlib import Path

import pytest
import typer

import frpcurate as fc
from frpcurate.cli.app import app
from frpcurate.config.expressions import FUNCTIONS
from frpcurate.config.json_schemas import build_json_schemas
from frpcurate.curation.findings.kinds import KIND_WEIGHTS

PROJECT_ROOT = Path(__file__).parents[1]
PAGE_PATHS = [PROJECT_ROOT / "README.md", *sorted((PROJECT_ROOT / "docs").glob("*.md"))]
EXAMPLE_PATTERN = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND_PATTERN = re.compile(r"^\$ frpcurate (.*)", re.MULTILINE)
RELATIVE_LINK_PATTERN = re.compile(r"\]\((?!https?:|#)([^)#]+)")
PAGES_WITH_EXAMPLES = [path for path in PAGE_PATHS if EXAMPLE_PATTERN.search(path.read_text())]
COMMON_OPTIONS = {"--out", "--json"}


def read_pages(*page_names):
    """Return the concatenated text of `docs/<name>.md` for each of `page_names`."""
    return "".join((PROJECT_ROOT / "docs" / f"{name}.md").read_text() for name in page_names)


@pytest.mark.parametrize("page_path", PAGES_WITH_EXAMPLES, ids=lambda path: path.name)
def test_page_examples_run(page_path, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for language, source_code in EXAMPLE_PATTERN.findall(page_path.read_text()):
        if language == "python":
            exec(source_code, namespace)
        for command in COMMAND_PATTERN.findall(source_code):
            result = cli(*shlex.split(command, comments=True))
            assert result.exit_code == 0, (command, result.output)


def test_relative_links_resolve():
    for page_path in PAGE_PATHS:
        for target in RELATIVE_LINK_PATTERN.findall(page_path.read_text()):
            assert (page_path.parent / target).exists(), (page_path.name, target)


def test_every_command_and_option_is_documented():
    lines = read_pages("commands").splitlines()
    for name, command in typer.main.get_command(app).commands.items():
        table_row = next(line for line in lines if line.startswith(f"| [`{name}"))
        documented_options = set(re.findall(r"--[a-z-]+", table_row))
        options = {parameter.opts[0] for parameter in command.params if parameter.opts[0].startswith("--")}
        # `apply` and `review` edit a rule file, and have no output of their own.
        assert options >= (COMMON_OPTIONS - {"--out"} if name in ("apply", "review") else COMMON_OPTIONS)
        assert options - COMMON_OPTIONS == documented_options - {"--out"}, name


@pytest.mark.parametrize(
    ("config_kind", "page_name"), [("rules", "rules"), ("schema", "schemas"), ("study", "studies")]
)
def test_every_config_key_is_documented(config_kind, page_name):
    json_schema = build_json_schemas()[f"{config_kind}.schema.json"]
    definitions = [json_schema, *json_schema["$defs"].values()]
    keys = {key for definition in definitions for key in definition["properties"]}
    page_text = read_pages(page_name)
    undocumented_keys = {key for key in keys if not re.search(rf"`{key}\b|\b{key}:", page_text)}
    assert undocumented_keys == set()


def test_every_finding_kind_is_documented():
    page_text = read_pages("outputs", "checks", "papers")
    undocumented_kinds = {kind for kind in KIND_WEIGHTS if f"`{kind}`" not in page_text}
    assert undocumented_kinds == set()


def test_every_expression_function_is_documented():
    function_list = re.search(r"```text\n(.*?)```", read_pages("expressions"), re.DOTALL)[1]
    assert set(function_list.split()) == FUNCTIONS


def test_every_public_name_is_in_the_api_reference():
    page_text = (PROJECT_ROOT / "docs" / "api.rst").read_text()
    documented_names = re.findall(r"^\.\. auto\w+:: (\w+)", page_text, re.MULTILINE)
    assert sorted(documented_names) == sorted(fc.__all__)
