"""The pretrained networks, each defined once, and the two runtimes that run them."""
