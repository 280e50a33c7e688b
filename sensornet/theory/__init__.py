"""What analysis predicts, to draw beside what a run measures."""
