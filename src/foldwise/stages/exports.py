"""The files that rule `scores` gives to users, in reports/STUDY. Foldwise never reads them back there."""

CSV_FILES = {
    "scores": "scores.csv",
    "pooled": "scores_pooled.csv",
    "fitted": "fitted.csv",
    "failures": "failures.csv",
}
REQUIREMENTS = "requirements.txt"
EXPORTS = [*CSV_FILES.values(), REQUIREMENTS]
