"""From an embedding to clusters, on the host."""
