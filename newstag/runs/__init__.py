"""A run of `tag` or `featurize`: workers, per-file outputs, and the account of it all."""
