"""The compiled loops. Nothing here checks its arguments: the engines do."""
