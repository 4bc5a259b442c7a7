"""Reading users' files into a study, and writing a study's data back out."""
