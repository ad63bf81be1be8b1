"""Which class an object is in: nearest class mean, variability, triggers and splits."""
