"""The gateway's side: earmark's detector, and those of the SEDAC paper."""
