"""From a labelled dataset to a calibrated bundle with a card."""
