"""What leaves the team: audits, scores and sheets."""
