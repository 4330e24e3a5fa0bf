"""The feature importance table, with the cautions that qualify each input's importance."""

from collections.abc import Mapping

import pandas as pd

from frpcurate.modeling.dataset import Dataset

# At or above this absolute rank correlation, a model cannot separate the effects of two inputs.
MIN_COLLINEAR_CORRELATION = 0.8
# A numeric input with at most this many distinct values reveals little of its effect.
MAX_LOW_CARDINALITY = 3


def create_importance_table(
    dataset: Dataset,
    inputs: pd.DataFrame,
    shap: pd.DataFrame,
    contributions: pd.DataFrame,
    interactions: Mapping[str, str],
) -> pd.DataFrame:
    """Return one row for each column of `shap`, with the columns of `importance.csv`.

    `inputs` and `contributions` have the shape of `shap`. `interactions` maps an input to the one that it
    interacts with most.
    """
    importance = shap.abs().mean()
    numeric_inputs = inputs.select_dtypes(float)
    correlation = numeric_inputs.corr(method="spearman")
    trends = {
        name: pd.concat([numeric_inputs[name], shap[name]], axis=1).corr("spearman").iat[0, 1]
        for name in numeric_inputs
    }
    cautions = {name: "; ".join(_list_cautions(dataset, inputs[name], correlation)) for name in shap}
    columns = {
        "rank": importance.rank(ascending=False, method="min").astype(int),
        "importance": importance,
        "share": importance / importance.sum(),
        "contribution": contributions.abs().mean(),
        "trend": pd.Series(trends, dtype=float),
        "interacts_with": [interactions.get(name, "") for name in shap],
        "caution": pd.Series(cautions),
    }
    return pd.DataFrame(columns, index=importance.index).rename_axis("input").reset_index()


def _list_cautions(dataset: Dataset, values: pd.Series, correlation: pd.DataFrame) -> list[str]:
    """List the reasons why the importance of the input `values` may mislead."""
    name = str(values.name)
    schema = dataset.schema
    cautions = []
    if name in schema.columns and schema.columns[name].measured_with_result:
        cautions.append("measured with the result, so not known before a test")
    if identity := next((identity for identity in schema.identities if identity.column == name), None):
        cautions.append(f"follows from other columns: {identity.equals}")
    elif expression := schema.model.derived.get(name):
        cautions.append(f"derived as {expression}")
    if name in correlation:
        strengths = correlation[name].drop(name).abs()
        if collinear_names := list(strengths.index[strengths >= MIN_COLLINEAR_CORRELATION]):
            cautions.append(f"moves with {', '.join(collinear_names)}")
        if values.nunique() <= MAX_LOW_CARDINALITY:
            cautions.append(f"takes only {values.nunique()} values")
    if missing_count := values.isna().sum():
        cautions.append(f"missing for {missing_count} of {len(values)} specimens")
    return cautions
