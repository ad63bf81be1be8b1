"""Pretrained models: finding their weights, and the runtimes that run them."""
