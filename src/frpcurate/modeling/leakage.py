"""The check that no column that a model reads gives its target away."""

from frpcurate.core.errors import FrpcurateError
from frpcurate.curation.leakage.classes import find_binned_classes
from frpcurate.curation.leakage.detection import NON_INPUT_PRIOR, Leak, find_leaks
from frpcurate.curation.leakage.variables import Variable
from frpcurate.modeling.dataset import Dataset, list_required_columns
lazy from frpcurate.config.expressions import find_used_columns

SCALE_NAME = "model.scale"
# An expression is reported as derived only if none of the schema's own columns fits better.
EXPRESSION_PRIOR = -2.0


def check_target_leakage(dataset: Dataset) -> list[str]:
    """Raise if a model of `dataset` would read a column that determines the target or follows from it.

    Return a note for each such column that the schema allows, by `determines_target` or
    `measured_with_result`.
    """
    schema = dataset.schema
    expressions = schema.model.derived | ({SCALE_NAME: schema.model.scale} if schema.model.scale else {})
    used_names = {*list_required_columns(schema), *expressions}
    allowed_names = {
        name
        for name, column in schema.columns.items()
        if column.determines_target or column.measured_with_result
    }
    allowed_names |= {
        name
        for name, sql in expressions.items()
        if allowed_names & set(find_used_columns(sql, schema.columns))
    }

    target = Variable(schema.target, dataset.target)
    variables = _list_variables(dataset, used_names - allowed_names)
    leaks = [leak for leak in find_leaks(target, variables, used_names) if leak.column in used_names]
    unitless_columns = {
        name: dataset.columns[name]
        for name, column in schema.columns.items()
        if name in used_names and name in dataset.columns and not column.unit
    }
    leaks += find_binned_classes(target, unitless_columns, dataset.group)
    if errors := [_describe_leak(leak, dataset) for leak in leaks if leak.column not in allowed_names]:
        raise FrpcurateError("\n".join(errors))
    return [
        f"In {dataset.name}, {leak.evidence}. The schema allows {leak.column} as an input, so a score "
        f"that uses it holds only where {leak.column} is known."
        for leak in leaks
    ]


def _list_variables(dataset: Dataset, ordinary_names: set[str]) -> list[Variable]:
    """Return the numeric columns and expressions of `dataset`; `ordinary_names` are the unmarked inputs."""
    schema = dataset.schema
    variables = [
        Variable(
            name,
            values.to_numpy(),
            schema.columns[name].unit,
            0 if name in ordinary_names else NON_INPUT_PRIOR,
        )
        for name, values in dataset.columns.select_dtypes(float).items()
    ]
    variables += [
        Variable(name, values.to_numpy(float), prior=EXPRESSION_PRIOR)
        for name, values in dataset.inputs.select_dtypes("number").items()
        if name in schema.model.derived
    ]
    return [*variables, Variable(SCALE_NAME, dataset.scale, prior=EXPRESSION_PRIOR)]


def _describe_leak(leak: Leak, dataset: Dataset) -> str:
    """Return the error message for `leak`: the column, the relation and the fix."""
    schema = dataset.schema
    if leak.column in schema.inputs:
        fix = f"give {leak.column} `role: other`"
    else:
        fix = f"remove {leak.column} from the `model` section"
    marked = leak.column if leak.column in schema.columns else "a column that it reads"
    message = (
        f"In {dataset.name}, {leak.column} gives the target away: {leak.evidence}. A model would be scored "
        f"on a result that it was given. In schema {schema.name}, {fix} and audit again; or, if it is "
        f"known before the test and is meant as an input, give {marked} `determines_target: true`."
    )
    if not leak.is_outcome:
        message += f" If {schema.target} is a computed prediction, make the measured column the target."
    return message
