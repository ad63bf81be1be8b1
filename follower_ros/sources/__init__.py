"""Where observations come from: bags, videos, photos, labels, decoding and the time line."""
