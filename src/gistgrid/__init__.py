"""Summarize a conversation as a grid of topics by speakers. Only the names in `__all__` are public."""

from gistgrid.conversation import Conversation, Turn
from gistgrid.errors import GistgridError
from gistgrid.grid import Cell, FollowUp, Grid, Row
from gistgrid.readers import read
from gistgrid.summarizer import Summarizer

__all__ = ["Cell", "Conversation", "FollowUp", "GistgridError", "Grid", "Row", "Summarizer", "Turn", "read"]
