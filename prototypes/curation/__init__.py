"""Finding copies, natural groups and wrong labels, at a cost that is linear in the rows."""
