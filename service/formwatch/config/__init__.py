"""The service's TOML configuration."""
