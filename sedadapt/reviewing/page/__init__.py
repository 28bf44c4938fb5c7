"""The page on which a person answers a round's questions."""
