"""From motion, or from pictures, to a verdict."""
