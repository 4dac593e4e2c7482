"""How a report's figures are drawn."""
