"""The `follower` command."""
