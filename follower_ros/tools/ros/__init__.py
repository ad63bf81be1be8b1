"""Programs beside the robot: the player, the demo, the simulated operator and the live bench."""
