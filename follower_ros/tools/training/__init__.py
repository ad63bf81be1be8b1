"""Training, for which PyTorch is needed."""
