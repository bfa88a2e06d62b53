"""Times, each as a ratio to a floor or a baseline in the same run."""
