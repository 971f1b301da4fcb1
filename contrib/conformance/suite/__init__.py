"""Plays the supervisor's part, to check a processor against docs/processors.md."""
