"""What the end-to-end tests, the deployment tests, the benchmarks and the soak share. It holds no test."""
