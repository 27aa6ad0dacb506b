"""Heads: scikit-learn estimators that turn vectors into classes."""
