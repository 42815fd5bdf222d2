"""Other spellings of an op, each without a trait that some runtime gets wrong. Every file here is imported."""
