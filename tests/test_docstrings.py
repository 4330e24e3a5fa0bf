"""Run the doctest examples in the docstrings of the public API."""

import doctest

import pytest

import frpcurate as fc

DOCTEST_FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def collect_doctests():
    """Return a doctest for each public function, class and class member whose docstring has examples.

    Each runs in a namespace with only the public names, so an example cannot rely on its module's imports.
    """
    public_objects = {name: getattr(fc, name) for name in fc.__all__}
    finder = doctest.DocTestFinder()
    doctests = []
    for name, public_object in public_objects.items():
        doctests += finder.find(public_object, name, globs=public_objects)
    return [test for test in doctests if test.examples]


DOCTESTS = collect_doctests()


def test_public_api_has_examples():
    assert DOCTESTS


@pytest.mark.parametrize("docstring_test", DOCTESTS, ids=lambda test: test.name)
def test_docstring_examples_pass(docstring_test, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failure_reports = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=DOCTEST_FLAGS)
    results = runner.run(docstring_test, out=failure_reports.append)
    assert results.failed == 0, "".join(failure_reports)
