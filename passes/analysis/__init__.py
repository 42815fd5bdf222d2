"""Facts about a function that passes ask for: dataflow and aliases."""
