"""The algorithms: arrays in, arrays out, and no Spark."""
