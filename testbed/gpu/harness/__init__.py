"""Starts workloads, with and without gpuprof, and reads what they and it report."""
