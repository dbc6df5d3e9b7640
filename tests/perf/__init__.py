"""The benchmarks. Without this file, the module of Debian's linux-perf would hide them."""
