# A box that stands on its plane. Its x is along its longer side, and its z is up.

float64[3] centre    # metres
float64[4] rotation  # a quaternion: x, y, z, w
float64[3] size      # length, width and height; zeros when the box is unknown
