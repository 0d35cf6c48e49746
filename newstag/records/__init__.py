"""Reads each format, picks fields and writes results. Knows nothing of models."""
