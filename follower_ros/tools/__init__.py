"""What no robot needs in order to run: evaluation, benchmarks, renders, training and the demo."""
