"""After the loop: from a trained system to a model file, with thresholds and scores."""
