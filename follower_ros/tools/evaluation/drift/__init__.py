"""Paper 2's experiment: can a trigger tell a class that drifts from one that stays constant?"""
