"""Corpora, label tables and the sounds and soundscapes that training makes."""
