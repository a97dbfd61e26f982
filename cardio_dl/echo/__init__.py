"""B-mode echo as plain functions on arrays: sector, contour, cycle, motion and tracking."""
