"""Bytes and files to readings."""
