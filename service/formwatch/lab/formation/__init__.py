"""Formation with no model: measuring sheets, ranking samples, and the report."""
