"""The people's side: rubric, accounts, batches, queue and labels."""
