"""Problems and reference implementations that the tests and the benchmarks share."""
