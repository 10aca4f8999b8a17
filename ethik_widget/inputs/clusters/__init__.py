"""Which rows belong together: as the user says, or as the table shows."""
