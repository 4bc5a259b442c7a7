"""The models' side: endpoints, prompts, verdicts and runs."""
