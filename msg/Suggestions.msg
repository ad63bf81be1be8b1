# What the naming node takes unnamed objects for. Latched, and whole each time. None of it is a name.

string[] object_ids  # an object that it is unsure about is left out
string[] words       # one for each, such as "mug"
