"""ACE, AVAS and the Yeo-Johnson searches. Arrays only: nothing here imports pandas."""
