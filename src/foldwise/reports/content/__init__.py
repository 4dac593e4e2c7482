"""What a report says: its numbers, sentences and tables, as blocks."""
