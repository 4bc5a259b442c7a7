"""Collecting responses, and the moderation, fairness and bias benchmarks."""
