"""The arithmetics in which the tests that decide identity run."""


def precisions():
    """Each that this machine's processor can run the default backbone in."""
    from follower_ros.models import open_vino
    from support.backbones import backbone

    return open_vino.precisions(backbone().network)
