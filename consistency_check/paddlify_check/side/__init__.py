"""What runs inside the checked program's own process, on either framework."""
