"""The spaces that estimates live in: constraint sets, costs between points, and the sphere."""
