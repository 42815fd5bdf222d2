"""The file formats that p2o reads and writes."""
