"""The window's icons and theme."""
