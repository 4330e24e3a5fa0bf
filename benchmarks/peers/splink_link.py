"""Link two tidy CSV files with Splink: splink_link.py A.csv B.csv OUT.csv. The result is the last column."""

import sys

import pandas as pd
import splink.comparison_level_library as levels
import splink.comparison_library as comparisons
from splink import DuckDBAPI, Linker, SettingsCreator, block_on

# The upper bound on the relative difference of each comparison level.
LEVEL_THRESHOLDS = (0.001, 0.01, 0.06, 0.25)
# The spreadsheet row number of the first specimen, below the header.
FIRST_DATA_ROW = 2
NUMBER_PREFIX = "n_"
# The leading numeric columns that describe a specimen's size.
SIZE_COLUMN_COUNT = 3
# With more iterations, a level that no match reaches underflows and stops the training.
MAX_EM_ITERATIONS = 10
# The assumed fraction of the matches that have the same author and label.
NAME_RULE_RECALL = 0.7
U_SAMPLE_PAIR_COUNT = 1e6
MIN_MATCH_PROBABILITY = 0.5


def load_table(path: str) -> pd.DataFrame:
    """Read the numeric columns at `path`, with a row number, a first author and a normalized label."""
    table = pd.read_csv(path, dtype={"study": str, "specimen": str})
    numbers = table.select_dtypes("number").astype(float).add_prefix(NUMBER_PREFIX)
    return numbers.assign(
        unique_id=table.index + FIRST_DATA_ROW,
        author=table.study.str.lower().str.extract(r"([a-z]{2,})")[0],
        label=table.specimen.str.lower().str.replace(r"\W", "", regex=True),
    )


def build_number_comparison(column: str) -> comparisons.CustomComparison:
    """Build the comparison levels of the numeric `column`."""
    near_levels = [levels.PercentageDifferenceLevel(column, threshold) for threshold in LEVEL_THRESHOLDS]
    return comparisons.CustomComparison(
        [levels.NullLevel(column), levels.ExactMatchLevel(column), *near_levels, levels.ElseLevel()], column
    )


def train_linker(a: pd.DataFrame, b: pd.DataFrame) -> Linker:
    """Estimate a Fellegi-Sunter model for linking `a` with `b`."""
    number_columns = [name for name in a if name.startswith(NUMBER_PREFIX)]
    result_rule = block_on(f"round({number_columns[-1]})", f"round({number_columns[0]})")
    size_rule = block_on(*(f"round({name})" for name in number_columns[:SIZE_COLUMN_COUNT]))
    settings = SettingsCreator(
        link_type="link_only",
        max_iterations=MAX_EM_ITERATIONS,
        blocking_rules_to_generate_predictions=[block_on("author"), result_rule, size_rule],
        comparisons=[
            *map(build_number_comparison, number_columns),
            comparisons.ExactMatch("author"),
            comparisons.ExactMatch("label"),
        ],
    )
    database = DuckDBAPI()
    tables = [database.register(a, dataset_display_name="a"), database.register(b, dataset_display_name="b")]
    linker = Linker(tables, settings, log_level="ERROR")
    linker.training.estimate_probability_two_random_records_match(
        [block_on("author", "label")], recall=NAME_RULE_RECALL
    )
    linker.training.estimate_u_using_random_sampling(max_pairs=U_SAMPLE_PAIR_COUNT, seed=0)
    for rule in (block_on("author"), size_rule):
        linker.training.estimate_parameters_using_expectation_maximisation(
            rule, estimate_without_term_frequencies=True
        )
    return linker


def assign_greedily(pairs: pd.DataFrame) -> pd.DataFrame:
    """Select one-to-one matches from the scored `pairs`, in descending order of match weight."""
    ranked_pairs = pairs.sort_values("match_weight", ascending=False)
    assigned_a_rows = set()
    assigned_b_rows = set()
    matches = []
    for a_row, b_row in ranked_pairs[["unique_id_l", "unique_id_r"]].to_numpy():
        if a_row not in assigned_a_rows and b_row not in assigned_b_rows:
            assigned_a_rows.add(a_row)
            assigned_b_rows.add(b_row)
            matches.append((a_row, b_row, "match"))
    return pd.DataFrame(matches, columns=["a_row", "b_row", "status"])


def main(a_path: str, b_path: str, output_path: str) -> None:
    """Link the files at `a_path` and `b_path`, and write the matches to `output_path`."""
    linker = train_linker(load_table(a_path), load_table(b_path))
    predictions = linker.inference.predict(threshold_match_probability=MIN_MATCH_PROBABILITY)
    assign_greedily(pd.DataFrame(predictions.as_record_list())).to_csv(output_path, index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
