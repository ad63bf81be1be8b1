# How a request ended. Every service reply starts with one.

uint8 OK=0
uint8 FAILED=1              # for a reason that no other code names
uint8 INVALID_INPUT=2       # malformed, or past a stated limit
uint8 NOT_FOUND=3           # nothing has that name or id
uint8 CONFLICT=4            # a name in use, a question already answered, a later change in the way
uint8 UNAVAILABLE=5         # no frames, or a node did not reply in time; try again
uint8 STORE_ERROR=6         # the store could not be written, and nothing changed
uint8 WRONG_EMBEDDER=7      # the features come from another embedder than the store's
uint8 NEEDS_CONFIRMATION=8  # cannot be undone, so repeat it with confirm set
uint8 TIMED_OUT=9           # what wait_for waited for was not seen in time

uint8 code
string message       # a sentence for a person
string operation_id  # give it to undo to take the change back; empty when there is nothing to undo
