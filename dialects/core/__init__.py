"""The types, attributes and locations that all dialects share."""
