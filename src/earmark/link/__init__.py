"""Sealed packets on their way from a sensor to a gateway."""
