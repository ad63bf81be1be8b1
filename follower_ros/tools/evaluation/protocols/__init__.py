"""The experiments of `follower evaluate`, as functions from a study to figures."""
