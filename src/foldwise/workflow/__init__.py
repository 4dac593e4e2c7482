"""The Snakemake workflow, and the commands that act on a working folder."""

from pathlib import Path

RULES = Path(__file__).parent / "rules"
TEMPLATE = Path(__file__).parents[1] / "template"
STUDIES_VARIABLE = "FOLDWISE_STUDIES"  # a JSON list; Snakemake's own --config stays free for the user
DEFAULT_CONFIG = Path("config.yaml")
