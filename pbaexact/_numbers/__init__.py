"""Reading, printing and computing with numbers."""
