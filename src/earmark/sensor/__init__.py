"""The sensor's half: sound in, packets out."""
