"""The sensor's side: earmark's packet, and those that SEDAC proposes or compares itself with."""
