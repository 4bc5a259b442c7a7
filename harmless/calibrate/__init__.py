"""Can the judge be trusted? Agreement reports, the gate, and what the gate still needs."""
