"""Loops whose operations, trips and rates are known."""
