"""The generated files and their content."""

from pathlib import Path

from tools.dashboard import dashboard_json
from tools.tag_list import tag_list

ROOT = Path(__file__).parents[1]


def generated_files():
    return {
        ROOT / "deploy/grafana/dashboards/formwatch.json": dashboard_json(),
        ROOT / "docs/tags.md": tag_list(),
    }
