"""Prices, estimates and the budget rule."""
