"""A labelled bag to replay."""

from follower_ros.sources.labels import write_labels
from follower_ros.tools.synthetic.footage import Footage
from support.bags import write_bag


def labelled_bag(folder, shown):
    """The paths of the bag and its labels. Pauses part the showings, whatever they look like."""
    footage = Footage(shown, seconds=1, pause=2, rate=5)
    write_labels(folder / "labels.csv", footage.spans, footage.extent.first)
    return write_bag(folder / "bag", footage.frames()), folder / "labels.csv"
