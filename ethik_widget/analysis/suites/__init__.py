"""Named scenarios and limits: their file, and their results on an audit."""
