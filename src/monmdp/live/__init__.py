"""Agents in a loop that the user owns, with a person or a sensor as the monitor."""

from monmdp.live.agent import LiveAgent

__all__ = ["LiveAgent"]
