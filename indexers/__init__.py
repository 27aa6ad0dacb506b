"""Files to pixels to vectors to neighbours."""
