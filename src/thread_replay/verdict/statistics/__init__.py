"""Figures with 95% intervals for small samples. They describe, and no decision rests on them."""
