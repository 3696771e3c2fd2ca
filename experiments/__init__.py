"""Studies and benchmarks. They use only the public names of jgt."""
