"""From keys to files: their formats, and the migration of older ones."""
