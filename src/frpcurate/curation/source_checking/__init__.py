"""The check of each numeric cell against the PDF files of the original papers."""
