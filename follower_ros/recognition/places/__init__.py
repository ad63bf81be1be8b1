"""Where each object is, and what that says about which object an encounter shows."""
