"""Results as HTML pages and workbooks."""
