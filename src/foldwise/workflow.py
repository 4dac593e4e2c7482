"""Where a Snakefile finds foldwise's rules."""

from pathlib import Path

PACKAGE = Path(__file__).parent
# A wheel carries the rules inside the package; a checkout has them at its top.
RULES = PACKAGE / "rules" if (PACKAGE / "rules").is_dir() else PACKAGE.parents[1] / "workflow" / "rules"
TEMPLATE = PACKAGE / "template"
SNAKEFILE = TEMPLATE / "Snakefile"
STUDIES_VARIABLE = "FOLDWISE_STUDIES"  # a JSON list; Snakemake's own --config stays free for the user
DEFAULT_CONFIG = Path("config.yaml")
