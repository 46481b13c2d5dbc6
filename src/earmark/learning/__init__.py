"""What a model learns after it has shipped, from packets and a few labels. The sensor's half never changes."""
