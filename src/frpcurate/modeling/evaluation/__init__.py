"""Cross-validation of learners and design equations."""
