# An operator's answer to a question.

# To an identity or merge question:
string SAME="same"                    # it is the objects in object_ids, and not the other options
string NONE="none"                    # it is none of the options
string NOT_AN_OBJECT="not_an_object"  # it is nothing to remember
# To a split:
string ACCEPT="accept"
string REFUSE="refuse"
# To any question:
string CANT_TELL="cant_tell"          # closes it and teaches nothing

string question_id   # in full or short form
string verdict       # one of the above
string[] object_ids  # with SAME: ids or names of the options chosen; may be empty when there is one option
string[] names       # with ACCEPT: a name for each option, in order; empty keeps the suggested names
string[] shown       # optional, with ACCEPT: the encounter_ids of all options as seen; a CONFLICT if a member is new
