"""From clips to a model file. Needs torch."""
