# Nothing beside the checkpoints of train.yaml. Add any as +callbacks.NAME._target_=CLASS.
