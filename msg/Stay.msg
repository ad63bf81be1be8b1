# A place where an object has lain.

Place place
builtin_interfaces/Time first_seen
builtin_interfaces/Time last_seen
string region      # the named region that the place is in, if any
Approach approach
