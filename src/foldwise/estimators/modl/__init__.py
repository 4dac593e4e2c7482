"""MODL discretisation and value grouping (Boullé 2005, 2006)."""
