"""Where an indicator is worst, as rules in words that unseen rows confirm."""
