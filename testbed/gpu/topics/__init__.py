"""The checks, a module to a topic. checks.py imports every module here."""
