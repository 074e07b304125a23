"""Starting the two sides, and deciding from their recordings what to run next."""
