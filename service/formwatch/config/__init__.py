"""The service's TOML configuration."""

from formwatch.config.cameras import CameraConfig
from formwatch.config.loading import load_config
from formwatch.config.service import Config

__all__ = ["CameraConfig", "Config", "load_config"]
