"""From tables and graphs as given to what the methods train on."""
