"""The workbooks that users work in: annotated.xlsx, cleaned.xlsx and discrepancies.xlsx."""
