"""Runs across processes: the coordinator's service, and the hosts that run nodes for it."""
