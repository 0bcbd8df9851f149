"""The transformers: a base class, and thin classes over pure formulas."""
