"""The one way from a sealed packet to stored events, whichever transport brought it."""
