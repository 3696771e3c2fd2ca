"""Variable elimination as data for a small, fixed program: sums, maxima and samples."""
