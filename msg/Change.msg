# An entry of recognition's numbered log: one object as it is now. The log keeps each object's latest entry.

uint64 number
string object_id
uint64 object_number       # rises with the order in which objects were first seen; 0 once merged, or gone beyond undo
string name                # empty until it is named
string taught_class        # the class name given when it was taught; empty if none
uint32 encounters          # how many are kept
string shown_encounter_id  # the encounter whose picture stands for it
float32[] vector           # the mean class block of its encounters; empty once it is merged, ignored or forgotten
float32 scatter            # the variance of those class blocks, summed over dimensions; 0 with one encounter
string merged_into         # the object that took its encounters; empty unless merged
uint64 lesson_number       # of the lesson that gave taught_class: rises with each such lesson, falls when one is undone
float32[] shape            # as vector, of the shape blocks; also empty if the embedder makes none
float32 shape_scatter      # as scatter, of the shape blocks
bool undone                # it is gone because the lesson or correction that made it was undone
string[] pictured          # the few encounters whose pictures show it best, for search
