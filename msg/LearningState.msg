# What a camera must know of recognition before it hands over an encounter. Latched.

bool paused
uint64 fresh_start  # rises each time that everything is forgotten; 0 before the first time
