"""Shared by the integration and VM tests."""
