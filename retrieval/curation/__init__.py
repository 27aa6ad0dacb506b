"""Cleaning a collection. Nothing here deletes or changes a picture."""
