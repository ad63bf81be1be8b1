"""From observations to encounters and sightings: proposals, tracking, features and cutting."""
