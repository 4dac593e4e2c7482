"""The keys of a config file, and how its YAML is read."""
