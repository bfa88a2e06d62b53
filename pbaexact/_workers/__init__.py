"""Other threads, processes and machines."""
