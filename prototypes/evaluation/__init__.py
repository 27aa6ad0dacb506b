"""Measuring how well a head does."""
