"""The ways of running a scenario. All of them run the same algorithm code on the same draws."""
