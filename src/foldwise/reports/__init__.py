"""Turn scores and statistics into a report. Nothing here fits anything."""
