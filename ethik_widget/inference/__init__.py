"""From the rows' effects on an estimate to its band, and from a tilt to its diagnostics."""
