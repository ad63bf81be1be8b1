"""Ways to run a backbone. All give the same features, to a cosine of at least 0.995."""
