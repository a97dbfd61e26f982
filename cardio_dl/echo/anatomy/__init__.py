"""Finding the left ventricle's wall."""
