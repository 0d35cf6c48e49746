"""Everything that is written in torch. Tagging with a shipped model imports none of it."""
