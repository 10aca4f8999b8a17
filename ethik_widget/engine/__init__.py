"""The projection: arrays in, arrays out."""
