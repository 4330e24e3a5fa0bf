"""Build the page that displays predictions in a notebook."""

from collections.abc import Sequence

import pandas as pd

from frpcurate.modeling.model import CalibratedModel
from frpcurate.reports.page import Page, Section, render_bullet_list, render_html_table

# The maximum number of table rows, and of notes, on the page.
MAX_DISPLAYED_ITEMS = 50
KEY_COLUMNS = ("row", "study", "specimen")


def build_predictions_page(model: CalibratedModel, predictions: pd.DataFrame, notes: Sequence[str]) -> Page:
    """Build a page for `model` with `notes`, and the key and output columns of `predictions`."""
    keys = predictions[[name for name in KEY_COLUMNS if name in predictions]]
    outputs = predictions.loc[:, "predicted":]
    blocks = [
        render_bullet_list(notes[:MAX_DISPLAYED_ITEMS]),
        render_html_table(pd.concat([keys, outputs], axis=1), max_rows=MAX_DISPLAYED_ITEMS),
    ]
    title = f"{model.dataset.schema.target} by {model.learner}"
    return Page(
        title, [Section("Predictions and 90% prediction intervals", blocks)], synthetic=model.data.synthetic
    )
