"""A simulated beating ventricle whose masks and motion are known exactly."""
