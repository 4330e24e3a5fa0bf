"""PDF files to text and positioned words."""
