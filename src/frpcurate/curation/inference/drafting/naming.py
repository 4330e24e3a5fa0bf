"""The name that each column of the source takes in the table."""

from collections import Counter
from collections.abc import Mapping

from frpcurate.config.schema import KEY_COLUMNS, RESERVED_COLUMNS
from frpcurate.curation.inference.drafting.columns import SourceColumn
from frpcurate.curation.inference.drafting.recognition import SchemaMatch

type ColumnNames = Mapping[SourceColumn, str]


def assign_column_names(columns: list[SourceColumn], match: SchemaMatch | None) -> ColumnNames:
    """Return a unique name for each of `columns`: the schema's in `match`, or else one from its header."""
    names = {column.source: name for name, column in match.columns.items()} if match else {}
    used_names = {*KEY_COLUMNS, *RESERVED_COLUMNS, *(match.schema.columns if match else ())}
    unmatched = [column for column in columns if column not in names]
    name_counts = Counter(name for column in unmatched for name in set(column.list_names()))
    for column in unmatched:
        unique_names = (name for name in column.list_names() if name_counts[name] == 1)
        name = next((name for name in unique_names if name not in used_names), column.lettered_name)
        while name in used_names:
            name += "_"
        names[column] = name
        used_names.add(name)
    return {column: names[column] for column in columns}
