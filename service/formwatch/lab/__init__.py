"""The laboratory: scans, dirt training and synthesis, the study, and reports."""
