"""The values of excluded rows reach no model, and a package only on request."""

import pandas as pd
import pytest

import frpcurate as fc
from benchmarks.synthetic import generate_synthetic_beams as generate_beams

RULES = """\
schema: frp-shear  # the load of 87.654 came by email
columns:
  d: {from: d_cm, unit: cm}
reconcile:
  - {when: Vf = 91.357, set: {fc: 43.219}, why: a second cylinder gave 43.219}
  - {when: remark = 'held back by the sponsor', exclude: true, why: under embargo}
  - {when: fc > 1000, exclude: true, why: out of scope}
decisions:
  - {specimen: X0, column: fc, was: 312.47, now: 31.247, why: &email the email}
  - {specimen: K1, column: fc, was: 355, now: 35.5, why: *email}
  - where: >
      "Vf" = 87.654
    exclude: true
    why: not ours to share
  - {specimen: X2, exclude: true, why: failed in flexure at 76.543 kN}
"""
PRIVATE_VALUES = ["87.654", "91.357", "76.543", "43.219", "312.47", "31.247", "41.739", "417.39", "sponsor"]
# A package's zip and its workbook are not compressed, so they are searched as text too.
TEXT_SUFFIXES = (".csv", ".yaml", ".html", ".txt", ".json", ".md", ".cff", ".bib", ".tex", ".zip")
REASONS = ["not ours to share", "under embargo", "failed in flexure at (withheld) kN"]


def find_private_values(directory, values=PRIVATE_VALUES):
    """Return the `values` that occur in a file under `directory`."""
    texts = []
    for path in directory.rglob("*"):
        if path.suffix == ".parquet":
            texts.append(pd.read_parquet(path).to_csv())
        elif path.suffix in TEXT_SUFFIXES or path.name == "data.xlsx":
            texts.append(path.read_text(encoding="utf-8", errors="replace"))
    return [value for value in values if any(value in text for text in texts)]


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    directory = tmp_path_factory.mktemp("excluded")
    table = generate_beams(64).assign(remark="none")
    table = table.assign(d=table["d"] / 10).rename(columns={"d": "d_cm"})
    table.loc[:3, "specimen"] = ["X0", "X1", "X2", "K1"]
    table.loc[:2, "Vf"] = [87.654, 91.357, 76.543]
    table.loc[[0, 3], "fc"] = [312.47, 355]
    table.loc[2, "d_cm"] = 41.739
    table.loc[1, "remark"] = "held back by the sponsor"
    table.to_csv(directory / "source.csv", index=False)
    (directory / "rules.yaml").write_text(RULES)
    fc.audit(directory / "source.csv", rules=directory / "rules.yaml").save(directory / "data")
    fc.publish(directory / "data").save(directory / "package")
    fc.fit(directory / "data", "ridge").save(directory / "model")
    return directory


@pytest.mark.parametrize("name", ["package", "model"])
def test_no_file_holds_a_value_of_an_excluded_row(workspace, name):
    assert find_private_values(workspace / "data") == PRIVATE_VALUES
    assert find_private_values(workspace / name) == []


@pytest.mark.parametrize("name", ["package", "model/data"])
def test_redacted_data_lists_the_rows_and_verifies_against_its_source(workspace, name):
    data = fc.load(workspace / name)
    assert data.set_aside["reason"].tolist() == REASONS
    assert data.set_aside["specimen"].tolist() == ["X0", "X1", "X2"]
    assert data.table.equals(fc.load(workspace / "data").table)
    assert fc.verify(workspace / name, source=workspace / "source.csv")


def test_a_changed_source_fails_verification_of_redacted_data(workspace, write):
    source = pd.read_csv(workspace / "source.csv")
    source.loc[10, "Vf"] += 1
    checks = fc.verify(workspace / "package", source=write("changed.csv", source)).checks
    assert checks["passed"].tolist() == [True, True, True, False, False]


def test_the_rule_file_keeps_what_concerns_no_excluded_value(workspace):
    rules = (workspace / "package/audit/rules.yaml").read_text()
    for line in RULES.splitlines():
        if any(fragment in line for fragment in ("K1", "out of scope", "d_cm")):
            assert line in rules


def test_a_redacted_rule_file_cannot_certify_the_excluded_rows(workspace):
    with pytest.raises(fc.FrpcurateError, match=r"line \d+.*withheld"):
        fc.audit(workspace / "source.csv", rules=workspace / "package/audit/rules.yaml")


def test_include_excluded_publishes_the_values(cli, workspace, tmp_path):
    assert cli("publish", workspace / "data", "--include-excluded", "--out", tmp_path / "all").exit_code == 0
    assert find_private_values(tmp_path / "all") == PRIVATE_VALUES
    assert find_private_values(fc.publish(tmp_path / "all").save(tmp_path / "redacted")) == []
    with pytest.raises(fc.FrpcurateError, match="lacks the values"):
        fc.publish(tmp_path / "redacted", include_excluded=True)
    assert fc.verify(
        fc.publish(tmp_path / "redacted").save(tmp_path / "again"), source=workspace / "source.csv"
    )


@pytest.mark.parametrize(("section", "expected"), [("{}", []), ("{include_excluded: true}", PRIVATE_VALUES)])
def test_a_study_publishes_the_values_only_on_request(workspace, tmp_path, section, expected):
    study = workspace / "study.yaml"
    study.write_text(
        f"sources: [{{file: source.csv, rules: rules.yaml}}]\nevaluate: []\nfit: []\npublish: {section}"
    )
    assert find_private_values(fc.run(study, tmp_path / "study").folder / "package") == expected


def test_the_sources_of_a_merge_are_redacted(workspace, tmp_path):
    other = fc.audit(generate_beams(80).tail(16), schema="frp-shear").certify()
    package = fc.publish(fc.merge(workspace / "data", other)).save(tmp_path / "package")
    assert find_private_values(package) == []
    assert fc.verify(package)
    assert fc.verify(package / "audit/sources/1", source=workspace / "source.csv")


def test_a_redacted_model_predicts_as_the_fitted_one_does(workspace, write):
    fitted = fc.fit(workspace / "data", "ridge")
    same_values = write("copy.csv", pd.read_csv(workspace / "source.csv").tail(63))
    for source, rules in ((workspace / "source.csv", None), (same_values, workspace / "rules.yaml")):
        expected, actual = (
            fc.predict(model, source, rules=rules).table for model in (fitted, workspace / "model")
        )
        pd.testing.assert_series_equal(actual["predicted"], expected["predicted"])
    reasons = fc.predict(workspace / "model", workspace / "source.csv").table["reason"]
    assert reasons.head(3).tolist() == [f"set aside: {reason}" for reason in REASONS]


def test_a_finding_about_other_rows_does_not_quote_an_excluded_value(write, tmp_path):
    table = generate_beams(64)
    table.loc[:7, "study"] = table["study"][0]
    table.loc[:7, "specimen"] = [f"S{index}" for index in range(8)]
    table.loc[:7, "fc"] = [31.37 + index for index in range(8)]
    rules = write("rules.yaml", "schema: frp-shear\ndecisions: [{specimen: S0, exclude: true, why: private}]")
    data = fc.audit(write("source.csv", table), rules=rules).certify()
    assert data.findings["summary"].str.contains("31.37", regex=False).any()
    assert find_private_values(fc.publish(data).save(tmp_path / "package"), ["31.37"]) == []
    assert "31.37" not in fc.explain(fc.fit(data, "ridge"))._repr_html_()


def test_a_replicate_is_redacted_and_its_mean_replays(write, tmp_path):
    table = generate_beams(12)
    table.loc[12] = table.loc[0]
    table.loc[12, ["specimen", "Vf"]] = ["repeat", 87.654]
    source = write("source.csv", table)
    data = fc.audit(
        source, rules=write("rules.yaml", "schema: frp-shear\nreplicates: {keep: mean}")
    ).certify()
    package = fc.publish(data).save(tmp_path / "package")
    assert find_private_values(package) == []
    assert fc.verify(package, source=source)


def test_a_member_list_does_not_identify_an_excluded_row_by_its_values(write, tmp_path):
    table = generate_beams(40).drop(columns=["study", "specimen"])
    table.loc[9, "Vf"] = 87.654
    source = write("source.csv", table)
    loads = table["Vf"].map("{:g}".format)
    members = [f"    - Study {start}: {'; '.join(loads[start : start + 10])}" for start in range(0, 40, 10)]
    decisions = (
        "decisions: [{study: Study 0, where: Vf > 87.654 - 1e-6 and Vf < 87.6541, exclude: true, why: x}]"
    )
    lines = ["schema: frp-shear", decisions, "table:", "  identify_by: Vf", "  members:", *members]
    data = fc.audit(source, rules=write("rules.yaml", "\n".join(lines))).certify()
    model = fc.fit(data, "ridge").save(tmp_path / "model")
    assert find_private_values(model) == []
    assert f"{loads[8]}; (withheld)" in (model / "data/rules.yaml").read_text()
    assert fc.verify(model / "data", source=source)
    assert fc.predict(model, source).table["predicted"].notna().sum() == 39
