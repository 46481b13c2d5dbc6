"""The gateway over HTTP: packets in, the JSON API and the dashboard out."""
