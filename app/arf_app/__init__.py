"""The `arf` command and its window."""
