# FOLLOWER as published: Algorithm 1 on whole-frame ResNet means.
# Its features differ from the default's, so it keeps a store of its own.

/**/embedding:
  ros__parameters:
    store: ~/.ros/follower_paper
    backbone: resnet152  # torchvision's ImageNet weights, downloaded once
    proposals: centre

/**/recognition:
  ros__parameters:
    store: ~/.ros/follower_paper
    method: paper
    effort: 0.35  # alpha
    max_questions_per_hour: 0  # the paper has no cap
    max_open_questions: 50

/**/restructuring:
  ros__parameters:
    store: ~/.ros/follower_paper
    # The paper's trigger needs features from DeepNCM's loss: on frozen ones, drift raises the
    # entropy. With a `head` from train-head, or a `backbone` from train-ncm, set it to paper.
    trigger: default
    entropy_threshold: 3.0  # bits
    min_objects: 12

/**/naming:
  ros__parameters:
    store: ~/.ros/follower_paper
