"""The wire: what nodes and the coordinator say, how it is encoded, and how it gets there."""
