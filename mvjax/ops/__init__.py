"""Array and graph operations that know nothing of either method."""
