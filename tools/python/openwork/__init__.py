"""Rewrites the dense operators of a model into sparse ones, and runs the result."""
