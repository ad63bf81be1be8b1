"""Search by description, and suggested names: the hyponymy paper's labelling function L."""
