# How varied the objects of one class are. Sent when the class changes.

builtin_interfaces/Time stamp
string class_id
string class_name
uint32 objects              # each counts once, however often it was seen
float32 diagonal_entropy    # bits, of the covariance's normalised diagonal
float32 eigenvalue_entropy  # bits, of its normalised eigenvalues
float32 spread              # its trace
float32 score               # the trigger's score; higher means "split"
float32 threshold           # the score above which the trigger fires
