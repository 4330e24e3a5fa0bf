"""The global options of the command line."""

from importlib.metadata import version


def test_the_version_option_prints_the_installed_version(cli):
    result = cli("--version")
    assert result.exit_code == 0
    assert result.stdout == f"frpcurate {version('frpcurate')}\n"
