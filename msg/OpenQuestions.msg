# Which of one node's questions are still open. Latched, and sent whenever the list changes.

string owner  # full name of the node that asks
string[] ids  # any other question of this owner is answered, expired or withdrawn
