"""The analyzers. Each module or package here that defines an `Analyzer` is found automatically."""
