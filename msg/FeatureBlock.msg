# One named feature vector. The embedder's fingerprint fixes the names and lengths.

string name
float32[] values  # finite, and stored in half precision
