"""The claims of the paper and of the library, in files like a user's own."""
