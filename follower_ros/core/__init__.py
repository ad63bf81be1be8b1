"""What every layer shares: observations, encounters, sightings, ids and settings."""
