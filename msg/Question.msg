# Something that the robot wants its operator to decide.

string IDENTITY="identity"  # which of the options does the encounter show?
string MERGE="merge"        # which of the options are the same as the encounter's object?
string SPLIT="split"        # should the class be split into the options?

string id
string kind                      # IDENTITY, MERGE or SPLIT
string owner                     # full name of the node that asks; it serves OWNER/commit_answer
string text                      # the question as a sentence
builtin_interfaces/Time asked
builtin_interfaces/Time expires  # on the owner's clock; no answer is taken after it
string encounter_id              # the encounter asked about; empty in a split
string subject_id                # that encounter's object, or the class to split
string subject_name              # its name; empty if it has none
Option[] options                 # up to three objects, or the proposed classes
string subject_suggestion        # for an unnamed subject, as in ObjectInfo
