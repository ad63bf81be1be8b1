# An object that the robot knows, without pictures or features.

string id
string name                # empty until it is named
bool ignored               # the operator said to ignore it
uint64 times_seen          # its encounters, those no longer kept included
uint32 encounters          # how many are kept
string shown_encounter_id  # the encounter whose picture stands for it
EncounterInfo last_seen
