"""Which object an encounter shows: memory, decisions, questions and corrections."""
