"""Learning from what a gateway has stored. `earmark.learning` has the methods."""
