"""Experiments, correlations, significance, tuning and the report."""
