"""Classes, tags, and measuring them."""
