"""Shipped model files. README.md beside them is their card."""
