# Every parameter of follower_ros, at its default. Copy this file, change what you need, and give it
# to the launch file as params_file, or to `follower up` as --ros-args --params-file FILE.
# All nodes on one machine should have the same store. `ros2 param set` can change the live ones.

/**/embedding:
  ros__parameters:
    # Where the models run; auto takes an NVIDIA GPU if PyTorch can use one, else the CPU. One of:
    # auto, cpu, cuda, intel_gpu.
    device: "auto"
    # What runs the models; auto is PyTorch on cuda, and OpenVINO elsewhere. One of: auto, openvino,
    # torch.
    runtime: "auto"
    # The models' arithmetic; auto is the fastest that keeps the accuracy on this device. One of:
    # auto, fp32, bf16, fp16, int8.
    precision: "auto"
    # CPU threads for the models. From 1 to 256.
    threads: 2
    # A DINOv2 or ResNet: a Hugging Face name, a torchvision name such as resnet152, or a weights
    # file. A store keeps the backbone that it was made with.
    backbone: "facebook/dinov2-small"
    # Side in pixels of the square that the backbone sees, for DINOv2 a multiple of 14; 0 is the
    # backbone's default. A store keeps the size that it was made with. From 0 to 1024.
    input_size: 0
    # Embed a small object a second time, enlarged. Off saves that pass, and tells small look-alikes
    # apart less well. A store keeps the choice that it was made with.
    closer_look: true
    # Where several cameras share the topic, the frame_id of the one to watch.
    camera_frame: ""
    # Degrees, clockwise, that turn the camera's picture upright: 0, 90, 180 or 270. Boxes and the
    # region stay in the camera's own pixels. From -270 to 270.
    rotation: 0
    # The TF frame in which places are given.
    map_frame: "map"
    # The camera's TF frame with z forward and y down, in place of the image's frame_id.
    optical_frame: ""
    # Metres for one unit of depth. With 0, whole numbers are millimetres and floats metres. From 0
    # to 1000.
    depth_scale: 0.0
    # Follow the boxes on the topic detections, each as an encounter of its own.
    detector: false
    # Frames kept while their detections are awaited. From 1 to 1000.
    detector_queue: 60
    # Seconds by which the stamps of a frame and of its detections may differ. From 0.0001 to 10.
    detector_slop: 0.005
    # Width of the picture that the boxes are of; 0 is the camera's. From 0 to 100000.
    detector_width: 0
    # Height of the picture that the boxes are of; 0 is the camera's. From 0 to 100000.
    detector_height: 0
    # How the frame was put into a picture of detector_width and detector_height. One of: letterbox,
    # corner, crop, stretch.
    detector_fit: "letterbox"
    # The detector's classes that are people, with commas between. Their boxes are left out. Class 0
    # is left out only where it shows people.
    detector_people: "person, people, pedestrian, human, man, woman, boy, girl, child, face, human face, head, human head, hand, human hand, human arm, human body, 0"
    # With manual, only the capture and teach services make encounters. One of: auto, manual. Live.
    cutting: "auto"
    # It sets the CPU load. Frames, or a detector's boxes, embedded per second at most; in a scene
    # each buys a quarter of a keyframe and 2.5 boxes, and more on a GPU. From 0.1 to 1000. Live.
    max_rate: 4.0
    # Share of the picture that must differ from the last embedded frame; 0 skips nothing. From 0 to
    # 1. Live.
    min_change: 0.02
    # A frame less like the open encounter than this (cosine) begins another one. From -1 to 1.
    # Live.
    cut_similarity: 0.7
    # What is in view for less than this is recognised but not remembered. From 0 to 60. Live.
    min_seconds: 0.5
    # The longest encounter. From 0.1 to 3600. Live.
    max_seconds: 10.0
    # An encounter ends when it has shown nothing new for this long. From 0.1 to 3600. Live.
    still_seconds: 3.0
    # An encounter ends when its frames, or its detector's box, stay away for longer than this. From
    # 0.05 to 3600. Live.
    gap_seconds: 1.5
    # Left edge of the watched region, in pixels. From 0 to 100000. Live.
    region_x: 0
    # Top edge of the watched region, in pixels. From 0 to 100000. Live.
    region_y: 0
    # Width of the watched region; 0 reaches the frame's edge. From 0 to 100000. Live.
    region_width: 0
    # Height of the watched region; 0 reaches the frame's edge. From 0 to 100000. Live.
    region_height: 0
    # With scene, every thing in view is found and followed. With centre, one object near the middle
    # of the picture, which needs no second model. detector overrules either. One of: scene, centre.
    proposals: "scene"
    # Configure and activate without a lifecycle manager.
    autostart: true
    # With auto, frames come from image, raw or compressed, or else from image/compressed. With
    # compressed, image/compressed is preferred. One of: auto, compressed.
    transport: "auto"
    # The library that turns raw encodings into RGB. One of: rosbags, cv_bridge.
    decoder: "rosbags"
    # The folder that holds this camera's outbox.
    store: "~/.ros/follower"
    # Final encounters kept while recognition is out of reach. Past it the oldest is dropped. From 1
    # to 100000.
    outbox_limit: 2000

/**/recognition:
  ros__parameters:
    # The folder that holds what the robot has learnt.
    store: "~/.ros/follower"
    # default, or paper for FOLLOWER as published. One of: default, paper.
    method: "default"
    # Most questions per encounter, after the first ten. Under paper, its alpha. From 0 to 1. Live.
    effort: 0.2
    # How sure it must be to publish a name. Raise it for fewer wrong names, and lower it for fewer
    # missed ones. paper has thresholds of its own. From 0.01 to 0.999. Live.
    name_confidence: 0.6
    # When to ask the operator. always is the paper's FULLOWER, and ignores effort. One of: unsure,
    # always, never. Live.
    asking: "unsure"
    # Most questions in any hour; 0 means no limit. From 0 to 3600. Live.
    max_questions_per_hour: 12
    # No question is asked while this many are open. From 1 to 50. Live.
    max_open_questions: 10
    # Seconds until an unanswered question expires. From 1 to 100000000. Live.
    question_lifetime: 28800.0
    # taught stores only encounters of named objects, and asks about no others. One of: all, taught.
    # Live.
    remember: "all"
    # Let places help to tell objects apart. paper never does. Live.
    place_evidence: true
    # Metres from a thing at which approach stands, if it can. From 0.1 to 3. Live.
    approach_distance: 0.7
    # A YAML file that names regions of the map. Live.
    regions: ""
    # Recognise, but store and ask nothing. Teaching still works. Live.
    paused: false
    # Encounters kept for an object, besides those taught or answered about; paper keeps all. From 2
    # to 10000. Live.
    max_encounters_per_object: 24
    # Size of the store's contents above which unnamed objects are dropped. From 1 to 10000000.
    # Live.
    max_store_mb: 4096
    # How long teach watches the camera unless told. From 0.1 to 60. Live.
    teach_seconds: 3.0
    # Folders in which recognize may open a path, comma-separated. Empty allows none.
    photo_folders: ""
    # Where names are verified; auto takes an NVIDIA GPU if PyTorch can use one, else the CPU. One
    # of: auto, cpu, cuda, intel_gpu.
    device: "auto"
    # The paper's threshold until the first answer; 0 takes 0.4 of the embedding's length. From 0 to
    # 1000000.
    paper_prior: 0.0

/**/restructuring:
  ros__parameters:
    # The folder that holds what the robot has learnt.
    store: "~/.ros/follower"
    # A YAML file of classes to start from. Those that the store lacks are added to it.
    tree: ""
    # A file from follower train-head, in whose space classes are kept; empty is the backbone's own.
    # Live.
    head: ""
    # What proposes a split: default, or paper for the entropy threshold as published. One of:
    # default, paper. Live.
    trigger: "default"
    # The score above which the default trigger fires. Higher means fewer splits. From 0.1 to 100.
    # Live.
    split_threshold: 1.0
    # Bits of eigenvalue entropy below which the paper trigger fires. From 0 to 16. Live.
    entropy_threshold: 3.0
    # No split is proposed for a class with fewer objects. From 6 to 100000. Live.
    min_objects: 6
    # When a trigger fires: ask the operator, split at once (auto) or do nothing (never). One of:
    # ask, auto, never. Live.
    splits: "ask"
    # Seconds for which a class is left alone after a split of it was not accepted or was undone. It
    # doubles each time. From 0 to 100000000. Live.
    split_pause: 3600.0
    # No split is proposed while this many wait for an answer. From 1 to 50. Live.
    max_open_questions: 3
    # Seconds until an unanswered proposal expires. From 1 to 100000000. Live.
    question_lifetime: 604800.0

/**/operator:
  ros__parameters:
    # Serve the web console. The services work without it.
    console: true
    # The IP address to listen on. Any but loopback needs console_token.
    console_address: "127.0.0.1"
    # The port to listen on, or the next free one of ten. 0 takes any free port. From 0 to 65535.
    console_port: 8470
    # A secret of 16 characters or more that a browser must give. It reads back as "(hidden)".
    console_token: ""
    # Host names that the console is reached by besides this machine's, comma-separated.
    console_hosts: ""

/**/naming:
  ros__parameters:
    # Search by description, and suggest names. Off loads no model, and deletes words.db.
    naming: true
    # The folder that holds words.db.
    store: "~/.ros/follower"
    # A YAML file of words to suggest, in the class tree's format. Empty is the shipped one.
    vocabulary: ""
    # Where pictures are read; auto takes an NVIDIA GPU if PyTorch can use one, else the CPU. One
    # of: auto, cpu, cuda, intel_gpu.
    device: "auto"
