"""Multi-turn fairness, after FairMT-Bench."""
