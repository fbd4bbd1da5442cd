"""Grids as text. A renderer takes each conversation with its grid, and yields the output piece by piece."""
