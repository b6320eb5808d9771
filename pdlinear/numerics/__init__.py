"""Knots, pair tables, smoothers and curves. Arrays only: nothing here imports pandas."""
