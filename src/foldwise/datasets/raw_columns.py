from foldwise.data.raw_columns import RawColumns

__all__ = ["RawColumns"]
