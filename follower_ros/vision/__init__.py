"""From frames to encounters: decoding, backbones, runtimes, features and cutting."""
