"""The client for Sepset."""
